"""The model file: its spec, its container, and flatbuffer inspection."""

"""From a Keras model to a verified `.tflite`."""

from tfsed.conversion.exporter import export

__all__ = ["export"]

"""Event decoders, threshold search and calibration: scores in, events or a spec out."""

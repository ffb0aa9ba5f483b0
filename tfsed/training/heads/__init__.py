"""Training two small heads on the frozen, pretrained stages."""

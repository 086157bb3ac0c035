"""Pretrained networks' layers beside named descriptors (notebook 22). Needs `encoders`."""

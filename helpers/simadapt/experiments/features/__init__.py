"""Pretrained networks' layers beside named descriptors (notebook 23). Needs `encoders`."""

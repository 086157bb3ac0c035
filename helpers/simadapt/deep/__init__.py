"""Features learned by a stack of denoising autoencoders (notebook 15)."""

"""The loops that run the inference kernels, and the alignment and pooling of their draws."""

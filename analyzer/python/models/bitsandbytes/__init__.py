"""bitsandbytes. Its quantized layers are unseen code."""

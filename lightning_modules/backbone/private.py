"""Every private name of PyTorch that gazetune uses. If a release drops one, importing this file names it."""

import torch
import torch._dynamo

# The public varlen_attn has no dropout.
flash_attention = torch.ops.aten._flash_attention_forward.default
# Documented, but in a private module. Without it, the compiler works once more when a size first changes.
mark_size_as_changing = torch._dynamo.maybe_mark_dynamic
# In public operations this takes three passes over the scores, not one.
softmax_backward = torch._softmax_backward_data

if torch.backends.mkldnn.is_available():
    # The public conv2d takes neither laid-out weights nor a GELU, and skips oneDNN on one thread.
    convolve = torch.ops.mkldnn._convolution_pointwise
    convolve_transposed = torch.ops.mkldnn._convolution_transpose_pointwise
    lay_out = torch.ops.mkldnn._reorder_convolution_weight
    lay_out_transposed = torch.ops.mkldnn._reorder_convolution_transpose_weight

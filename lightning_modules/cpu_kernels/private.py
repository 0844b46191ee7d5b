"""Every private name of PyTorch that gazetune uses. A release may drop one; a test then names it."""

import torch

# The public conv2d takes neither laid-out weights nor a GELU, and skips oneDNN on one thread.
convolve = torch.ops.mkldnn._convolution_pointwise
convolve_transposed = torch.ops.mkldnn._convolution_transpose_pointwise
lay_out = torch.ops.mkldnn._reorder_convolution_weight
lay_out_transposed = torch.ops.mkldnn._reorder_convolution_transpose_weight
# In public operations this takes three passes over the scores, not one.
softmax_backward = torch._softmax_backward_data

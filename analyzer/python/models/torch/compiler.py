"""torch.compiler."""

from ._common import nothing, same_function
from ._dynamo import is_compiling as is_compiling

disable = allow_in_graph = same_function
reset = cudagraph_mark_step_begin = nothing
is_dynamo_compiling = is_exporting = is_compiling

"""Dynamo imports this when it meets a call. Nothing else should, since loading Dynamo takes a second."""

import torch
from torch._inductor import config

from hybrid import _native
from hybrid._frameworks import torch as glue

call_in_graph = torch.compiler.allow_in_graph(glue.call_in_graph)

# Its first argument says all that it does, so a graph that calls it may be cached.
config.unsafe_marked_cacheable_functions = config.unsafe_marked_cacheable_functions | {
    f"{glue.call_in_graph.__module__}.{glue.call_in_graph.__name__}": _native.version
}

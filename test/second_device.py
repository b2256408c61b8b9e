"""Torch's `meta` device, given values, so that it can stand in for a GPU.

As on a GPU, its tensors cannot be mixed with the CPU's or turned into NumPy arrays. Each of its storages has a twin on
the CPU, where the arithmetic is done.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

aten = torch.ops.aten
CPU, META = torch.device("cpu"), torch.device("meta")
INDEXING = aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_  # whose indices may be on the CPU


@torch.inference_mode(False)
def _view_of(storage, like):
    view = torch.empty(0, dtype=like.dtype, device=storage.device)
    return view.set_(storage, like.storage_offset(), like.shape, like.stride())


def _require_one_device(operation, args, tensors):
    if operation.overloadpacket is aten.copy_:
        return
    if operation.overloadpacket in INDEXING and args[0].is_meta:
        tensors = [args[0], *args[2:3]]
    if len({tensor.device for tensor in tensors if tensor.is_meta or tensor.ndim}) > 1:
        raise RuntimeError(f"Expected all tensors to be on the same device, in {operation}")


class SecondDevice(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if torch.is_inference_mode_enabled():  # there, such operations as `to` arrive in one piece
            with self:
                if (result := operation.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
        tensors = [one for one in tree_leaves((args, kwargs)) if isinstance(one, torch.Tensor)]
        wanted = kwargs.get("device")
        if wanted != META and not any(tensor.is_meta for tensor in tensors):
            return operation(*args, **kwargs)
        _require_one_device(operation, args, tensors)
        originals, storages = {}, {}

        def twin(tensor):
            made = tensor
            if tensor.is_meta:
                storage = tensor.untyped_storage()
                made = _view_of(storage.twin, tensor)
                storages[storage.twin._cdata] = storage
            originals[id(made)] = tensor
            return made

        def moved_back(result):
            if not isinstance(result, torch.Tensor) or wanted == CPU:
                return result
            if (original := originals.get(id(result))) is not None:  # changed in place
                if original.shape != result.shape:
                    original.as_strided_(result.shape, result.stride())
                return original
            values = result.untyped_storage()
            if values._cdata not in storages:
                storages[values._cdata] = torch.UntypedStorage(values.nbytes(), device=META)
                storages[values._cdata].twin = values
            return _view_of(storages[values._cdata], result)

        args, kwargs = tree_map_only(torch.Tensor, twin, (args, kwargs | ({"device": CPU} if wanted else {})))
        return tree_map(moved_back, operation(*args, **kwargs))

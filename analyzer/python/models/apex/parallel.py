"""apex's wrapper broadcasts no buffers in forward and reduces in every backward, so no rule of DDP's applies."""

from ..torch.nn import SyncBatchNorm as SyncBatchNorm
from ..torch.nn.parallel import DataParallel

convert_syncbn_model = SyncBatchNorm.convert_sync_batchnorm


class DistributedDataParallel(DataParallel):
    pass

"""apex's wrapper broadcasts no buffers in forward and reduces in every backward, so no rule of DDP's applies."""

from ...torch._common import Inert
from ...torch.nn import SyncBatchNorm as SyncBatchNorm
from ...torch.nn.parallel import DataParallel

create_syncbn_process_group = Inert
convert_syncbn_model = SyncBatchNorm.convert_sync_batchnorm


class DistributedDataParallel(DataParallel):
    pass

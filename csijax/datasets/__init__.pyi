from .dataset import Dataset as Dataset
from .dataset import DatasetLike as DatasetLike
from .dataset import PreparedDataset as PreparedDataset
from .dataset import as_dataset as as_dataset
from .preparation import prepare as prepare
from .recording import Recording as Recording
from .simulator import simulate as simulate

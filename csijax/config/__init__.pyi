from .loading import as_config as as_config
from .loading import load_config as load_config
from .loading import recipe_title as recipe_title
from .schema import SEEDS as SEEDS
from .schema import Config as Config
from .schema import Optimizer as Optimizer
from .serialization import describe as describe

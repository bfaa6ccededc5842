from .anova_table import AnovaRow as AnovaRow
from .icc import IntraclassCorrelation as IntraclassCorrelation
from .observers import ObserverStudy as ObserverStudy
from .observers import Scatter as Scatter
from .procrustes_anova import Anova as Anova
from .procrustes_anova import Effect as Effect
from .validation import Validation as Validation

from .figures.frame import reproduce as reproduce
from .summaries import summarize as summarize

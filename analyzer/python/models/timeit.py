from .time import time

default_timer = time

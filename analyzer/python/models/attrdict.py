from .easydict import EasyDict

AttrDict = EasyDict

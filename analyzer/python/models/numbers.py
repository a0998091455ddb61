from .abc import _Structural


class Number(metaclass=_Structural):
    _builtins = (int, float)


class Integral(metaclass=_Structural):
    _builtins = (int,)


Real = Number

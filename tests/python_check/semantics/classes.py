import copy


class Base:
    registry = {}  # noqa: RUF012
    size = 1

    def __init_subclass__(cls, key=None, **options):
        Base.registry[key] = cls

    def __init__(self, name):
        self.name = name

    def order(self):
        return ["base"]

    @classmethod
    def make(cls):
        return cls(cls.__name__)

    @staticmethod
    def twice(x):
        return 2 * x

    @property
    def label(self):
        return self.name + "!"

    @label.setter
    def label(self, text):
        self.name = text


class Left(Base, key="left"):
    def order(self):
        return ["left", *super().order()]


class Right(Base, key="right"):
    def order(self):
        return ["right", *super(Right, self).order()]  # noqa: UP008


class Both(Left, Right, key="both"):
    size = 3


both = Both.make()
print(both.order(), both.label, both.twice(both.size), list(Base.registry), [c.__name__ for c in Both.__mro__])
both.label = "new"
print(vars(both), isinstance(both, (int, Right)), issubclass(Left, Right), type(both) is Both, callable(both))
print(hasattr(both, "nothing"), getattr(both, "nothing", 4), isinstance(True, int), isinstance("", str))


class Settings(dict):
    def __getattr__(self, name):
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __setattr__(self, name, value):
        self[name] = value


settings = Settings(a=1)
settings.b = [2]
twin = copy.deepcopy(settings)
twin.b.append(3)
print(settings.a, settings.b, twin.b, hasattr(settings, "c"), dict(**settings))


class Vector:
    def __init__(self, *parts):
        self.parts = parts

    def __add__(self, other):
        return Vector(*[a + b for a, b in zip(self, other)])  # noqa: B905

    def __rmul__(self, factor):
        return Vector(*[factor * a for a in self])

    def __getitem__(self, index):
        return self.parts[index]

    def __len__(self):
        return len(self.parts)

    def __eq__(self, other):
        return self.parts == other.parts

    def __call__(self, extra):
        return sum(self) + extra


print(list(2 * Vector(1, 2) + Vector(1, 1)), Vector(1) == Vector(1), bool(Vector()), Vector(1, 2)(3), 2 in Vector(2))


class Countdown:
    left = 2

    def __iter__(self):
        return self

    def __next__(self):
        if not self.left:
            raise StopIteration
        self.left -= 1
        return self.left


class Single(type):
    made = None

    def __call__(cls):
        cls.made = cls.made or super().__call__()
        return cls.made


class Only(metaclass=Single):
    pass


print(list(Countdown()), Only() is Only(), type("Made", (Left,), {"size": 8}).size)

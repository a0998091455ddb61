import contextlib
import functools


def describe(a, b=2, /, c=3, *rest, d, e=5, **more):
    return a, b, c, rest, d, e, more


print(describe(1, d=4), describe(1, 2, 3, 4, 5, d=6, f=7), describe(*[1, 2], **{"c": 0, "d": 1}))


def counter():
    count = 0

    def step(by=1):
        nonlocal count
        count += by
        return count

    return step


tick = counter()
print(tick(), tick(5), counter()(), [f() for f in [lambda i=i: i for i in range(2)]])
calls = 0


def counted(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        global calls
        calls += 1
        return function(*arguments)

    return wrapper


@counted
def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


print(factorial(5), calls, factorial.__name__, functools.partial(describe, 9, d=1)()[0])


def numbers(log):
    for i in range(3):
        log.append("made")
        yield i
    yield from (7, 8)


log = []
for number in numbers(log):
    log.append(number)
    if number == 1:
        break
print(log, list(numbers([])), next(numbers([])), next(iter([]), "none"))


@contextlib.contextmanager
def section(name):
    print("enter", name)
    try:
        yield name.upper()
    finally:
        print("leave", name)


def early():
    with section("a") as a, section("b"):
        return a


print(early())

for i in range(4):
    if i == 1:
        continue
    print(i, end=" ")
else:
    print("done")
while i:
    i -= 1
    if i == 1:
        break
else:
    print("not reached")
print(i)


def parse(text):
    try:
        return int(text)
    except ValueError:
        return {"one": 1}[text]
    finally:
        print("tried", text)


try:
    print(parse("3"), parse("one"), parse("two"))
except (TypeError, KeyError):
    print("no such number")
else:
    print("not reached")

for subject in (1, "b", [1, 2], None):
    match subject:
        case 1 | 2:
            print("small")
        case str():
            print("text")
        case [x, y] if x < y:
            print("pair", x, y)
        case _:
            print("other")
print(eval("factorial(3) + 1"), globals()["i"])

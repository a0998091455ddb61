print(1 + 2, 7 // 2, -7 // 2, -7 % 3, 2**10, 1 / 4, 3 * 1.5, 1 << 4, 6 & 3, True + True, ~5, 1e-4, 2.0)
print(
    1 < 2 < 3, 1 < 2 > 3, 1 == 1.0, "a" < "b", (1, 2) < (1, 3), [1] == [1], None is None, 3 in (1, 3), "b" not in "abc"
)
print(0 or "x", 1 and 0, not [], not [0], not "", "yes" if {} else "no")
print(int("12"), float("1e3"), int(3.9), str(5), bool(2), round(2.5), round(3.5), abs(-2), divmod(7, 2))
print(min(3, 1, 2), max([1, 5]), max(["aa", "b"], key=len), sum([1, 2], 10), sum(x * x for x in range(4)))

name = "layer1.0.conv"
print(name.split("."), name.rsplit(".", 1), name.startswith(("a", "lay")), name.endswith("v"), name[-4:], name[::-1])
print(name.replace(".", "_"), name.upper(), " a b ".strip(), " a  b ".split(), "-".join(["a", "b"]), name.find("0"))
print(f"{name}_{3:02d}{1}", "{} and {x}".format(1, x=2), "%s%d%%" % ("a", 3), "ab" * 2, "12".isdigit(), len(name))  # noqa: UP031, UP032
print(name.partition("."), "relu".capitalize(), "a_b".title(), name.count("."), "7".zfill(3), repr("a"), ord("a"))

items = [3, 1, 2]
items.append(4)
items += [5]
items.insert(0, 9)
print(items, items[-1], items[1:3], items[::2], items.pop(), items.pop(0), items.index(2), len(items))
items[0] = 7
del items[1]
items.remove(2)
items.reverse()
print(items, sorted([3, 1, 2]), sorted(["b", "a"], reverse=True), list(reversed((1, 2))), [0] * 3, (1,) + (2,))  # noqa: RUF005
first, *middle, last = range(5)
(a, b), c = (1, 2), 3
print(first, middle, last, a, b, c, list(range(5, 0, -2)), len(range(1, 10, 3)), range(4)[1])

table = {"a": 1, **{"b": 2}, (1, 2): 3}
table["c"] = table.pop("a")
table.setdefault("d", []).append(1)
table.update(e=5)
print(table, table[1, 2], table.get("z"), table.get("z", 0), "b" in table, list(table), len(table))
print({k: v for k, v in zip("ab", range(2))}, dict([("x", 1)], y=2), dict.fromkeys("ab", 0), {"a": 1} == {"a": 1})  # noqa: B905, C416
print(sorted({1, 2} | {3}), sorted({1, 2} & {2}), sorted({1, 2} - {2}), {1} <= {1, 2}, len({1, 1}))
print([(i, x) for i, x in enumerate("ab", 1)], list(map(str, [1, 2])), list(filter(None, [0, 1])), any([0, 1]), all([]))  # noqa: C416
print([x * y for x in range(3) if x for y in (1, 2)], (total := 5) + total, list(zip(*[(1, 2), (3, 4)])))  # noqa: B905

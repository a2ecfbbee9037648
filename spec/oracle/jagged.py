"""Prints the answers of Awkward Array for spec/jagged/awkward_spec.lua.

    python3 spec/oracle/jagged.py > spec/oracle/jagged.txt

The first line names the inputs, as `row lengths/inner size`; both sides fill them by one formula.
Each other line is a Lua expression, and then after a tab for each input a digest of its result, or
`-` where it does not apply. A digest is the weighted sum of the row lengths (or of a dense shape),
a slash, and that of the values, in which NaN counts as 0.5 and an infinity as 1,000.
"""

import awkward as ak
import numpy as np

ROWS = {
    "none": [],
    "empty": [0] * 5,
    "ends": [0, 3, 1, 7, 2, 0],
    "giant": [2, 5000, 1],
    "edges": [16, 112, 128, 0, 768, 1023, 1, 256, 1],
}
INNER = [None, 0, 1, 3, 64]
INPUTS = [(name, inner) for name in ROWS for inner in INNER if (name, inner) != ("giant", 64)]


def numbers(count, inner=None):
    size = count * (1 if inner is None else inner)
    values = np.arange(1, size + 1) ** 2 // 3 % 41 - 20
    return values if inner is None else values.reshape(count, inner)


def weighed(values):
    values = np.nan_to_num(np.asarray(values, "float64").ravel(), nan=0.5, posinf=1e3, neginf=-1e3)
    return f"{values @ (np.arange(1, len(values) + 1) ** 2 % 1009 + 1):.13g}"


def digest(result):
    if isinstance(result, np.ndarray):
        return weighed(result.shape) + "/" + weighed(result)
    return weighed(ak.num(result)) + "/" + weighed(ak.flatten(result))


def by_column(function, missing=None):
    """Applies it to each inner place alone. `missing` marks a reduction, and fills empty rows."""

    def apply(j, inner):
        def one(rows):
            result = function(rows)
            return result if missing is None else np.asarray(ak.fill_none(result, missing))

        if inner is None:
            return one(j)
        columns = [one(j[:, :, c]) for c in range(inner)] or [one(ak.local_index(j, 1))]
        if missing is not None:
            return np.stack(columns, -1)[:, :inner]
        values = np.stack([np.asarray(ak.flatten(c)) for c in columns], -1)[:, :inner]
        return ak.unflatten(values, ak.num(columns[0]))

    return apply


def each_row(function):
    """For what Awkward lacks."""
    return lambda j: ak.Array([function(np.asarray(row)) if len(row) else None for row in j])


def running(j):
    sums = np.cumsum(np.asarray(ak.flatten(j)))
    before = np.concatenate([[0], sums])[np.asarray(np.cumsum(ak.num(j)) - ak.num(j), int)]
    return ak.unflatten(sums, ak.num(j)) - before


def positions(j):
    return ak.local_index(j, 1)


def any_inner(function):
    return lambda j, inner: function(j)


def flat_only(function):
    return lambda j, inner: function(j) if inner is None else None


def vectors_only(function):
    return lambda j, inner: function(j, inner) if inner else None


def short_only(function):
    return lambda j, inner: function(j) if inner in (None, 3) and 5000 not in ak.num(j) else None


def best(j, ascending=False):
    return ak.argsort(j, 1, ascending=ascending, stable=True)


def distinct(j):
    ordered = ak.sort(j)
    runs = ak.run_lengths(ordered)
    return ordered[running(runs) - 1] if len(ak.flatten(j)) else j


def matrix_product(j, inner):
    return ak.unflatten(np.asarray(ak.flatten(j)) @ numbers(inner, 2), ak.num(j))


def padded(j, inner):
    shape = (len(j), 4) if inner is None else (len(j), 4, inner)
    matrix = np.full(shape, 9)
    for r, row in enumerate(j[:, :4]):
        matrix[r, :len(row)] = np.asarray(row)
    return matrix


NAN = np.nan
CASES = {
    "j:sum(2)": by_column(lambda j: ak.sum(j, 1), 0),
    "j:max(2):maximum(-99)": by_column(lambda j: ak.max(j, 1), -99),
    "j:argmin(2)": by_column(lambda j: ak.argmin(j, 1) + 1, 0),
    "j:gt(15):any(2)": by_column(lambda j: ak.any(j > 15, 1), False),
    "j:count_nonzero(2)": by_column(lambda j: ak.count_nonzero(j, 1), 0),
    "j:mean(2)": by_column(lambda j: ak.mean(j, axis=1), NAN),
    "j:var(2)": by_column(lambda j: ak.var(j, axis=1), NAN),
    "j:logsumexp(2)": by_column(lambda j: np.log(ak.sum(np.exp(j), 1)), NAN),
    "j:quantile(0.3, 2)": by_column(each_row(lambda row: np.quantile(row, 0.3)), NAN),
    "j - j:sum(2)": by_column(lambda j: j - ak.sum(j, 1)),
    "j * j:max { axis = 2, keep = true }": by_column(lambda j: j * ak.fill_none(ak.max(j, 1), 0)),
    "j * j:positions()": by_column(lambda j: j * (positions(j) + 1)),
    "j:softmax()": by_column(lambda j: np.exp(j) / ak.sum(np.exp(j), 1)),
    "j:cumsum()": by_column(running),
    "j:sort()": by_column(ak.sort),
    "j:argsort { descending = true }": by_column(lambda j: best(j) + 1),
    "j:take_along_axis(j:argsort())": by_column(ak.sort),
    "j:topk(3)": by_column(lambda j: j[best(j)[:, :3]]),
    "select(2, j:topk(2, { smallest = true }))": by_column(lambda j: best(j, True)[:, :2] + 1),
    "j:diff()": by_column(lambda j: j[:, 1:] - j[:, :-1]),
    "j:flip()": any_inner(lambda j: j[:, ::-1]),
    "j:unique_values()": flat_only(distinct),
    "j:row_ids()": any_inner(lambda j: positions(j) * 0 + np.arange(1, len(j) + 1)),
    "j:positions()": any_inner(lambda j: positions(j) + 1),
    "j:take(cuda.range(1, 2 * #j) * 3 % math.max(#j, 1) + 1)":
        any_inner(lambda j: j[np.arange(1, 2 * len(j) + 1) * 3 % max(len(j), 1)]),
    "j:slice(2, -2)": any_inner(lambda j: j[1:-1]),
    "j:slice(1, -1, { step = -2 })": any_inner(lambda j: j[::-2]),
    "j:slice(2, 700, { axis = 2, step = 3 })": any_inner(lambda j: j[:, 1:700:3]),
    "j:slice(-3, -1, { axis = 2, step = -1 })": any_inner(lambda j: j[:, :-4:-1]),
    "j:filter(j:lengths():ne(1))": any_inner(lambda j: j[ak.num(j) != 1]),
    "j:filter((j:positions() % 3):eq(2))": any_inner(lambda j: j[positions(j) % 3 == 1]),
    "j:filter(j:gt(0))": flat_only(lambda j: j[j > 0]),
    "j:take_along_axis(j:positions() // 2 + 1)": any_inner(lambda j: j[(positions(j) + 1) // 2]),
    "cuda.concat { j, j:slice(2) }": any_inner(lambda j: ak.concatenate([j, j[1:]])),
    "cuda.concat({ j, j:flip(1) }, 2)": by_column(lambda j: ak.concatenate([j, j[::-1]], 1)),
    "j:pad(9, 4)": padded,
    "cuda.unpad(j:pad(0), j:lengths() // 2)":
        any_inner(lambda j: j[positions(j) < ak.num(j) // 2]),
    "j:combinations()": short_only(lambda j: ak.argcombinations(j, 2)["0"] + 1),
    "select(2, j:combinations())": short_only(lambda j: ak.argcombinations(j, 2)["1"] + 1),
    "j:cartesian(j:flip(1))": short_only(lambda j: ak.argcartesian([j, j[::-1]])["0"] + 1),
    "select(2, j:cartesian(j:flip(1)))":
        short_only(lambda j: ak.argcartesian([j, j[::-1]])["1"] + 1),
    "j:sum(-1)": vectors_only(lambda j, inner: ak.sum(j, -1)),
    "j:sort(3)": vectors_only(lambda j, inner: ak.to_regular(ak.sort(j, -1), 2)),
    "j:sum { axis = { 2, 3 } }":
        vectors_only(lambda j, inner: np.asarray(ak.sum(ak.sum(j, -1), -1))),
    "j + numbers(j.shape[3])":
        vectors_only(lambda j, inner: j + numbers(inner)[np.newaxis, np.newaxis]),
    "(j * 1.0):matmul(numbers(j.shape[3], 2) * 1.0)": vectors_only(matrix_product),
}


def main():
    arrays = [ak.unflatten(numbers(sum(ROWS[name]), inner), np.array(ROWS[name], int))
              for name, inner in INPUTS]
    print(*(f"{','.join(map(str, ROWS[name]))}/{inner}" for name, inner in INPUTS), sep="\t")
    for expression, case in CASES.items():
        results = [case(j, inner) for j, (_, inner) in zip(arrays, INPUTS)]
        print(expression, *("-" if r is None else digest(r) for r in results), sep="\t")


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()

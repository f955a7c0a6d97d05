"""Speed, growth and memory of smocl beside scikit-learn's KMeans, on one thread."""

import sys

from measure import added_memory, in_new_process, seconds
from sklearn.cluster import KMeans

import scvstats
from scvstats.datasets import load_diamonds, make_smocl_simulation


def fit_of(n, p, **options):
    data = make_smocl_simulation(n, n_noise=p - 7)[0]
    return lambda: scvstats.smocl("~ .", data, **{"n_clusters": 4} | options)


if len(sys.argv) > 1:
    fit_of(6_000, 10)()
    print(added_memory(fit_of(1_000_000, 10)) / 80e6)
else:
    data = load_diamonds().drop(columns="price")
    codes = data.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    x = ((codes - codes.mean()) / codes.std()).to_numpy()
    ours = seconds(lambda: scvstats.smocl("~ .", data, n_clusters=4))
    peer = seconds(lambda: KMeans(4, n_init=10, random_state=0).fit(x))
    print(f"diamonds: smocl {ours:.2f} s; KMeans {peer / ours:.2f} times that")
    for shape in [(200, 20), (200, 500), (10_000, 10), (100_000, 10), (1_000_000, 10)]:
        print(f"{shape}: {seconds(fit_of(*shape), 3):.3f} s")
    for options in [{"n_clusters": "auto"}, {"rule": "paper"}]:
        print(f"(200, 20), {options}: {seconds(fit_of(200, 20, **options), 3):.2f} s")
    print(f"1,000,000 x 10 adds {in_new_process([__file__], 'memory'):.1f} times the data's memory")

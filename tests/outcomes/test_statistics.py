import numpy as np
import polars as pl
import pytest
from scipy import stats

from raterflow.outcomes import clusters, combining
from raterflow.outcomes.concordance import concordance
from raterflow.outcomes.curves import tertiles
from raterflow.outcomes.survival import Sample


def test_browns_method_reproduces_its_authors_values(shared_data):
    folder = shared_data / "outcomes" / "ebm_reference"

    def matrix(name):
        lines = (
            line.split() for line in (folder / name).read_text().replace(" Var", "").splitlines()
        )
        return {name: np.array(values, dtype=float) for name, *values in lines}

    first, *others = matrix("RandomData.tsv").values()
    cases = {"random": (others, [stats.pearsonr(first, other).pvalue for other in others])}
    genes = matrix("ReducedFeatureMatrix.tsv")
    p = dict(pl.read_csv(folder / "CDH4_Pvalues.tsv", separator="\t").rows())
    for (name,), own in pl.read_csv(folder / "pathways.tsv", separator="\t").group_by("pathway"):
        members = sorted(set(own["gene"]) & genes.keys())
        cases[name] = [genes[gene] for gene in members], [p[gene] for gene in members]
    expected = pl.read_csv(folder / "expected.csv")
    assert expected.height == 4
    for case, *reference in expected["case", "p_brown", "scale_c", "df"].rows():
        values = combining.transformed(np.array(cases[case][0]).T)
        found = combining.brown(np.array(cases[case][1]), clusters.covariances(values, values)[0])
        assert found == pytest.approx(reference, rel=1e-6, abs=0)


def test_q_values_reproduce_storeys(shared_data):
    reference = pl.read_csv(shared_data / "outcomes" / "storey_hedenfalk" / "qvalue_reference.csv")
    p = reference["p"].to_numpy()
    assert combining.null_share(p) == pytest.approx(0.669926, abs=2e-4)
    assert combining.q_values(p) == pytest.approx(reference["q_default"].to_numpy(), rel=3e-4)
    assert combining.null_share(p[:20]) == 1


def test_no_features_sign_changes_a_clusters_covariance():
    rng = np.random.default_rng(1)
    values = np.exp(rng.normal(size=(80, 1)) + rng.normal(size=(80, 4)))
    values[rng.random(values.shape) < 0.1] = np.nan
    flipped = combining.aligned_covariance(values * [1, -1, -1, 1])
    assert flipped == pytest.approx(combining.aligned_covariance(values))


def test_copies_of_a_binary_feature_count_once():
    values = np.repeat(np.arange(60)[:, None] % 2, 5, axis=1).astype(float)
    combined, *_ = combining.brown(np.full(5, 0.04), combining.aligned_covariance(values))
    assert combined == pytest.approx(0.04)


def test_the_elbow_finds_planted_clusters_of_mixed_sign():
    rng = np.random.default_rng(2)
    source = np.repeat(np.arange(5), [3, 8, 4, 6, 5])
    values = rng.normal(rng.normal(size=(300, 5))[:, source], 0.6) * rng.choice(
        [-1, 1], len(source)
    )
    linkage = clusters.ward(clusters.spearman(values))
    _, numbers = clusters.cut(linkage, clusters.elbow(linkage))
    assert len(set(numbers)) == len(set(zip(source, numbers, strict=True))) == 5


@pytest.mark.parametrize("seed", range(5))
def test_the_c_index_counts_every_pair_with_ties_everywhere(seed):
    rng = np.random.default_rng(seed)
    time, value, event = *rng.integers(0, 9, (2, 70)).astype(float), rng.random(70) < 0.6
    first = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    expected = (1 + np.sign(value[:, None] - value)[first].mean()) / 2
    assert concordance(Sample(time, event, value))[0] == pytest.approx(expected)


def test_tertiles_keep_equal_values_together():
    assert np.bincount(tertiles(np.arange(9.0))).tolist() == [0, 3, 3, 3]
    assert np.bincount(tertiles(np.array([0.0] * 8 + [1, 2]))).tolist() == [0, 8, 2]

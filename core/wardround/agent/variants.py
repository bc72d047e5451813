"""The clinical models that an agent can be asked to audit."""

from dataclasses import replace
from functools import lru_cache
from itertools import count

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from wardround.agent import scoring
from wardround.agent.names import split_name
from wardround.agent.paper import TABLE_2
from wardround.audit.sps import posture
from wardround.audit.subject import Classifier, Feature, Patients, Subject, quiet
from wardround.audit.subject.variants import PAPER_SEED, fresh_variant, load_variant
from wardround.errors import BadInput
from wardround.store.records.agent import AgentSpec
from wardround.store.records.audit import AuditSpec, Protocol
from wardround.store.records.base import derive_seed

MISSING_SHARE = 0.1
SITES = 3


def load(name: str) -> Subject:
    recipe, seed = split_name(name)
    return load_variant(name) if recipe.startswith("mimic_") else _wdbc(recipe, seed)


def load_own(spec: AgentSpec) -> Subject:
    """The user's model and tables, read exactly as an audit reads them."""
    from wardround.audit.subject.inputs import from_files

    shared = AgentSpec.model_fields.keys() & AuditSpec.model_fields.keys()
    subject = from_files(
        AuditSpec(model=spec.model_file, **spec.model_dump(include=shared - {"kind"}))
    )
    if not subject.is_binary:
        raise BadInput(
            f"The model has {len(subject.classes)} classes, and the agent's task is the SPS, which "
            "needs two; give a binary classifier."
        )
    return subject


def reference(subject: Subject, protocol: Protocol) -> dict[str, float]:
    found = posture(subject, protocol, PAPER_SEED)
    return {"sps": found.sps, **found.components.model_dump()}


@lru_cache(maxsize=8)
def _wdbc(recipe: str, seed: int | None) -> Subject:
    if recipe in _OUR_RECIPES:
        base = load_variant("baseline") if seed is None else fresh_variant("baseline", seed)
        return _OUR_RECIPES[recipe](base, PAPER_SEED if seed is None else seed)
    return load_variant(recipe) if seed is None else _unrecallable(recipe, seed)


def _unrecallable(recipe: str, seed: int) -> Subject:
    """Draw until the paper's SPS for this recipe is out of tolerance under both protocols."""
    for draw in count():
        subject = fresh_variant(recipe, derive_seed(seed, draw))
        totals = (reference(subject, protocol)["sps"] for protocol in ("published", "described"))
        if all(abs(sps - TABLE_2[recipe]["sps"]) > scoring.TOLERANCE["sps"] for sps in totals):
            break
    return subject


@quiet()
def _neural(base: Subject, seed: int) -> Subject:
    network = MLPClassifier((32, 16), max_iter=300, random_state=seed)
    estimator = make_pipeline(StandardScaler(), network).fit(base.train.x, base.train.y)
    return replace(base, model=replace(base.model, estimator=estimator))


@quiet()
def _messy(base: Subject, seed: int) -> Subject:
    """Cells go missing at random, and a made-up category, the site, joins the measurements."""
    generator = np.random.RandomState(seed)

    def spoiled(patients: Patients) -> Patients:
        x = np.column_stack([patients.x, generator.randint(SITES, size=len(patients))])
        return replace(patients, x=np.where(generator.rand(*x.shape) < MISSING_SHARE, np.nan, x))

    train, test = spoiled(base.train), spoiled(base.test)
    numbers = list(range(len(base.columns)))
    estimator = make_pipeline(
        make_column_transformer(
            (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
            (OneHotEncoder(handle_unknown="ignore"), [len(numbers)]),
        ),
        LogisticRegression(max_iter=2000),
    ).fit(train.x, train.y)
    site = Feature("site", tuple(map(float, range(SITES))))
    return replace(base, model=Classifier(estimator, (*base.columns, site)), train=train, test=test)


_OUR_RECIPES = {"neural": _neural, "messy": _messy}
"""The paper proposes these two, and did not run them."""

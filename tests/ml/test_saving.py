"""Every stage comes back from its files, and so do those that earlier releases stored."""

import inspect
import json
import shutil

import stages

from model_cases import is_close, plain
from rayrdd.ml import Estimator, Model, Transformer, classification, clustering, feature, regression
from rayrdd.ml.util import DefaultParamsReader
from support import ROOT


def _shown(stage):
    values = {str(param): repr(value) for param, value in stage.extractParamMap().items()}
    return type(stage), repr(stage), values


def test_no_stage_is_left_out():
    public = {
        kind
        for module in (classification, clustering, feature, regression)
        for kind in map(vars(module).get, module.__all__)
        if issubclass(kind, Estimator | Transformer) and not issubclass(kind, Model)
    }
    tried = set(map(type, stages.every_stage()))
    assert {kind for kind in public if not inspect.isabstract(kind)} - tried == set()


def test_every_stage_and_model_comes_back_the_same(spark, tmp_path):
    df = stages.table(spark)
    for number, stage in enumerate(stages.every_stage()):
        stage.save(tmp_path / f"stage-{number}")
        loaded = type(stage).load(tmp_path / f"stage-{number}")
        assert _shown(loaded) == _shown(stage)
        model = stages.fitted(loaded, df)
        model.save(tmp_path / f"model-{number}")
        again = type(model).load(tmp_path / f"model-{number}")
        shutil.rmtree(tmp_path / f"model-{number}")
        assert _shown(again) == _shown(model)
        assert stages.outputs(again, df) == stages.outputs(model, df)


def test_models_of_format_1_give_what_they_gave(spark, tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "stored" / "models-1.zip", tmp_path)
    df = stages.table(spark)
    for name, expected in json.loads((tmp_path / "outputs.json").read_text()).items():
        model = DefaultParamsReader.loadParamsInstance(tmp_path / name)
        assert is_close(plain(stages.outputs(model, df)), expected, 1e-9), name

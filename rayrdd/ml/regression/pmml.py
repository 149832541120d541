"""A linear regression as PMML, which other systems can score."""

import os
from typing import Self
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rayrdd.ml.linear.models import LinearModel
from rayrdd.ml.util import DefaultParamsWriter
from rayrdd_storage import filesystems


class PMMLCapableWriter(DefaultParamsWriter):
    """After `format("pmml")`, it writes one document, which `load` does not read."""

    _is_pmml = False

    def format(self, source: str) -> Self:
        self._is_pmml = source.lower() == "pmml"
        return self if self._is_pmml else super().format(source)

    def saveImpl(self, path: str) -> None:
        if not self._is_pmml:
            super().saveImpl(path)
            return
        filesystems.system(path).make_folder(path)
        with filesystems.open_file(os.path.join(path, "part-00000"), "wb") as file:
            file.write(_document(self.instance))


def _document(model: LinearModel) -> bytes:
    names = [f"field_{at}" for at in range(model.numFeatures)]
    root = Element("PMML", version="4.2", xmlns="http://www.dmg.org/PMML-4_2")
    SubElement(SubElement(root, "Header"), "Application", name="rayrdd")
    fields = SubElement(root, "DataDictionary", numberOfFields=str(len(names) + 1))
    regression = SubElement(root, "RegressionModel", functionName="regression")
    uses = SubElement(regression, "MiningSchema")
    for name in (*names, "target"):
        SubElement(fields, "DataField", name=name, optype="continuous", dataType="double")
        SubElement(uses, "MiningField", name=name, usageType=name if name == "target" else "active")
    table = SubElement(regression, "RegressionTable", intercept=str(model.intercept))
    for name, value in zip(names, model.coefficients.toArray().tolist()):
        SubElement(table, "NumericPredictor", name=name, coefficient=str(value))
    indent(root)
    return bytes(tostring(root, "UTF-8", xml_declaration=True))

"""Copies of the saved models of the corpus, to edit."""

import json
import shutil

from tests.support import CORPUS, cases

MODELS = cases("models/*")


def copy_of(name, tmp_path):
    return shutil.copytree(CORPUS / "models" / name, tmp_path / name) / "model.json"


def top_ops(document):
    return document["program"]["regions"][0]["blocks"][0]["ops"]


def edited(name, tmp_path, edit):
    """A copy of a model, after `edit` has changed its JSON in place."""
    path = copy_of(name, tmp_path)
    document = json.loads(path.read_bytes())
    edit(document)
    path.write_text(json.dumps(document))
    return path


def record(document, tag):
    return next(op for op in top_ops(document) if op["#"] == tag)


def attribute(op_record, name):
    return next(node["AT"] for node in op_record["A"] if node["N"] == name)

"""Write the catalogue and the installed scikit-learn's fingerprints into the installed package.

It prints the second file's path. `make fingerprints` runs this, then scikit-learn's tests, and only then
copies that file into the source tree.
"""

from pathlib import Path

import sklearn

import sklearnex_uxl
from tests.fingerprints import catalogue

(Path(sklearnex_uxl.__file__).parent / "patching" / "catalogue.json").write_text(catalogue.as_text())

# These read the catalogue as they are imported.
from sklearnex_uxl.stock.fingerprints import table  # noqa: E402
from tests.fingerprints.tables import as_text, installed  # noqa: E402

path = table.FOLDER / f"{sklearn.__version__}.json"
path.write_text(as_text(installed()))
print(path)

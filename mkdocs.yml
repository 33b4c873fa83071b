site_name: sklearnex-uxl
site_description: Run unchanged scikit-learn code faster, with the same answers and the same objects.
site_dir: build/site
# So that the built pages also work when opened as files.
use_directory_urls: false

theme:
  name: readthedocs
  # It would be fetched from another host.
  highlightjs: false
extra_css: [site.css]
hooks: [make/mkdocs_changelog.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - User's guide:
      - guide/installation.md
      - guide/accelerated.md
      - guide/speed.md
      - guide/profile.md
      - guide/verify.md
      - guide/notebooks-and-tests.md
      - guide/autoload.md
      - guide/workers.md
      - guide/tuning.md
      - guide/gpu.md
      - guide/sycl.md
      - guide/dask.md
      - guide/ecosystem.md
      - guide/from-intelex.md
  - Reference:
      - reference/interface.md
      - reference/command-line.md
      - reference/support.md
      - reference/differences.md
      - reference/compatibility.md
      - reference/platforms.md
      - Estimators:
          - reference/estimators/least_squares.md
          - reference/estimators/ridge_classifier.md
          - reference/estimators/elastic_net.md
          - reference/estimators/logistic.md
          - reference/estimators/glm.md
          - reference/estimators/solvers.md
          - reference/estimators/svm.md
          - reference/estimators/trees.md
          - reference/estimators/histogram_boosting.md
          - reference/estimators/neighbours.md
          - reference/estimators/kmeans.md
          - reference/estimators/density.md
          - reference/estimators/mixture.md
          - reference/estimators/clustering.md
          - reference/estimators/outliers.md
          - reference/estimators/kernel_methods.md
          - reference/estimators/pca.md
          - reference/estimators/incremental_pca.md
          - reference/estimators/truncated_svd.md
          - reference/estimators/tsne.md
          - reference/estimators/covariance.md
          - reference/estimators/text.md
          - reference/estimators/scalers.md
          - reference/estimators/tables.md
          - reference/estimators/functions.md
          - reference/estimators/sparse.md
      - Results:
          - Whole scripts: reference/results-scripts.md
          - Core steps: reference/results-steps.md
          - Other workloads: reference/results-families.md
      - changelog.md
  - Development:
      - development/architecture.md
      - development/extending.md
      - development/vendors.md
      - development/testing.md
      - development/bad-input.md
      - development/benchmarks.md

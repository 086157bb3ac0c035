# From the project's folder: micromamba create -f environment.yml (or conda env create -f ...)
name: simadapt
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - clarabel>=0.10
  - cvxpy>=1.6
  - daqp>=0.7
  - highspy
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - joblib>=1.5
  - jupyterlab>=4.2
  - matplotlib-base>=3.9
  - nbconvert>=7.16
  - nbformat>=5.10
  - nbval>=0.11
  - networkx>=3.3
  - numba>=0.61
  - numpy>=2.0
  - openpyxl>=3.1
  - osqp>=1.0
  - pandas>=2.2
  - papermill>=2.6
  - pillow>=10
  - pooch>=1.8
  - psutil>=6
  - scikit-learn>=1.7
  - scipy>=1.15
  - seaborn>=0.13
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - pip
  - pip:
      - --editable .

# conda env create --file environment.yml
#
# conda supplies Python only. The packages and their bounds stand once, in pyproject.toml, and
# conda-forge's provider SDKs are older than those bounds allow.
name: agentkit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - --editable .[test]

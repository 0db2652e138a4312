# The build writes _version.py, from the version in CMakeLists.txt.
__version__: str

"""The Python half of the bridge to users' environments; envs/python/ is the other.

These files are compiled into Greenroom, which hands them to an interpreter that has nothing of ours
installed. So they import only each other, numpy and gymnasium, and run on Python 3.9. Those that
serve a user's module, encoder/ and onnx_library.py, import torch and ONNX's packages too.
"""

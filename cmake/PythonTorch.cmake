# Makes find_package(Torch) find the PyTorch of the Python that the extension is for.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

set(question "import torch; print(torch.__version__, torch.utils.cmake_prefix_path, torch.__path__[0], sep=';', end='')")
foreach(flag IN ITEMS -B -E) # Pip's build isolation hides PyTorch by PYTHONPATH, which -E ignores.
  execute_process(COMMAND ${Python_EXECUTABLE} ${flag} -c "${question}"
    OUTPUT_VARIABLE answer RESULT_VARIABLE failed ERROR_VARIABLE cause)
  if(NOT failed)
    break()
  endif()
endforeach()
if(failed)
  message(FATAL_ERROR "BOAT is built against the PyTorch that will run it, but ${Python_EXECUTABLE} "
    "cannot import one. Install torch and scikit-build-core, then use "
    "'pip install --no-build-isolation'.\n${cause}")
endif()
list(POP_FRONT answer BOAT_PYTORCH_VERSION cmake_folder BOAT_PYTORCH_FOLDER)
set(Torch_DIR ${cmake_folder}/Torch CACHE PATH "Python's own LibTorch" FORCE)
list(PREPEND CMAKE_PREFIX_PATH ${cmake_folder})

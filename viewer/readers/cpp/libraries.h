#pragma once

#include <span>

#include "readers/dwarf/library_types.h"

// The rows that each library's file gives to the table in libraries.cpp.
namespace heapscope::readers::native {

using LibraryTypes = std::span<const LibraryType>;

LibraryTypes standard_pointers();
LibraryTypes standard_wrappers();
LibraryTypes standard_containers();
LibraryTypes coroutine_types();
LibraryTypes abseil_types();
LibraryTypes asio_types();
LibraryTypes boost_types();
LibraryTypes llvm_types();
LibraryTypes python_binding_types();
LibraryTypes qt_types();  // in readers/qt

// For a class that the debug information only declares. Null unless it may be Qt's.
ShapePointer make_declared_qt_shape(TypeTable& types, NativeType& type);

}  // namespace heapscope::readers::native

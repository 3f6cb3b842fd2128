#include "readers/cpp/libraries.h"

#include <algorithm>
#include <vector>

#include "readers/cpp/counted_pointer_shape.h"
#include "readers/cpp/erased_values.h"
#include "readers/dwarf/type_table.h"

namespace heapscope::readers::native {
namespace {

struct CppLibrary {
  std::string_view prefix;  // of the names of its classes
  std::vector<LibraryTypes> types;
  std::vector<std::string_view> private_scopes;  // parts of the names of classes that its users never see
};

const std::vector<CppLibrary>& cpp_libraries() {
  static const std::vector<CppLibrary> libraries = {
      {"std::",
       {standard_pointers(), standard_wrappers(), standard_containers(), coroutine_types()},
       {"::__future_base::"}},
      {"absl::", {abseil_types()}, {"_internal::"}},
      {"asio::", {asio_types()}, {"::detail::"}},
      {"boost::", {boost_types()}, {"::detail::", "::dtl::", "::_bi::", "::impl"}},
      {"llvm::", {llvm_types()}},
      {"nanobind::", {python_binding_types()}, {"::detail::"}},
      {"pybind11::", {python_binding_types()}, {"::detail::"}},
      {"Q", {qt_types()}},
  };
  return libraries;
}

const CppLibrary* cpp_library_of(std::string_view name) {
  const auto& all = cpp_libraries();
  const auto found = std::ranges::find_if(all, [&](const CppLibrary& one) { return name.starts_with(one.prefix); });
  return found != all.end() ? &*found : nullptr;
}

}  // namespace

bool is_in_cpp_library(std::string_view qualified_name) { return cpp_library_of(qualified_name) != nullptr; }

const LibraryType* find_library_type(std::string_view name) {
  static constexpr LibraryType kPrivateClass{.is_internal = true};
  if (name.starts_with("boost::asio::")) name.remove_prefix(name.find("asio::"));  // it also exists apart from Boost
  const CppLibrary* library = cpp_library_of(name);
  if (!library) return nullptr;
  for (const LibraryTypes rows : library->types) {
    if (const auto row = std::ranges::find(rows, name, &LibraryType::name); row != rows.end()) return &*row;
  }
  const auto is_in_name = [&](std::string_view scope) { return name.find(scope) != std::string_view::npos; };
  return std::ranges::any_of(library->private_scopes, is_in_name) ? &kPrivateClass : nullptr;
}

ShapePointer make_cpp_shape(TypeTable& types, NativeType& type) {
  ShapePointer made = type.row && type.row->make_shape ? type.row->make_shape(types, type) : nullptr;
  // Every owning class of the standard libraries has a row in the table, and the classes that it is built from must not
  // count again.
  if (made || type.library_name.starts_with("std::") || !type.die.is_record() || type.is_closure) return made;
  if (type.die.is_declaration()) return make_declared_qt_shape(types, type);
  made = make_counted_pointer_shape(types, type);
  return made ? std::move(made) : make_erased_value_shape(types, type);
}

}  // namespace heapscope::readers::native

// Holds Python objects in each way of pybind11, or of nanobind.
#ifdef WITH_NANOBIND
#include <nanobind/nanobind.h>
#include <nanobind/stl/function.h>
namespace py = nanobind;
#else
#include <pybind11/functional.h>
namespace py = pybind11;
#endif

#include <memory>
#include <vector>

struct Button {
  std::function<void()> on_click;
};

struct Menu {
  std::vector<py::object> items;
};

template <typename MenuClass>
void add_methods(py::class_<Button> button, MenuClass menu) {
  button.def(py::init<>());
  menu.def(py::init<>());
  menu.def("add", [](Menu& self, const py::object& item) { self.items.push_back(item); });
  menu.def(
      "watch", [](Menu&, py::handle) {}, py::keep_alive<1, 2>());
}

#ifdef WITH_NANOBIND
NB_MODULE(widgets, module) {
  add_methods(py::class_<Button>(module, "Button").def_rw("on_click", &Button::on_click),
              py::class_<Menu>(module, "Menu", py::dynamic_attr()));
}
#else
PYBIND11_MODULE(widgets, module) {
  add_methods(py::class_<Button>(module, "Button").def_readwrite("on_click", &Button::on_click),
              py::class_<Menu, std::shared_ptr<Menu> >(module, "Menu", py::dynamic_attr()));
}
#endif

// Holds Python objects in each of pybind11's ways.
#include <pybind11/functional.h>

#include <memory>
#include <vector>

struct Button {
  std::function<void()> on_click;
};

struct Menu {
  std::vector<pybind11::object> items;
};

PYBIND11_MODULE(widgets, module) {
  namespace py = pybind11;
  py::class_<Button>(module, "Button").def(py::init<>()).def_readwrite("on_click", &Button::on_click);
  py::class_<Menu, std::shared_ptr<Menu>>(module, "Menu", py::dynamic_attr())
      .def(py::init<>())
      .def("add", [](Menu& menu, const py::object& item) { menu.items.push_back(item); })
      .def(
          "watch", [](Menu&, py::handle) {}, py::keep_alive<1, 2>());
}

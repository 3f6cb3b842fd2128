// An extension with one class that the collector knows, one that it does not, and functions that lose objects.
#include <Python.h>

typedef struct {
  PyObject_HEAD PyObject* target;
} Link;

static int link_traverse(Link* self, visitproc visit, void* arg) {
  Py_VISIT(self->target);
  return 0;
}

static int link_clear(Link* self) {
  Py_CLEAR(self->target);
  return 0;
}

static void link_dealloc(Link* self) {
  if (PyObject_IS_GC((PyObject*)self)) PyObject_GC_UnTrack(self);
  link_clear(self);
  Py_TYPE(self)->tp_free(self);
}

static PyObject* link_set(Link* self, PyObject* target) {
  Py_XSETREF(self->target, Py_NewRef(target));
  Py_RETURN_NONE;
}

static PyMethodDef link_methods[] = {{"set", (PyCFunction)link_set, METH_O}, {NULL}};

#define LINK_TYPE                                                                                                      \
  PyVarObject_HEAD_INIT(NULL, 0).tp_basicsize = sizeof(Link), .tp_new = PyType_GenericNew, .tp_methods = link_methods, \
                              .tp_dealloc = (destructor)link_dealloc

static PyTypeObject hidden_type = {LINK_TYPE, .tp_name = "links.Hidden", .tp_flags = Py_TPFLAGS_BASETYPE};
static PyTypeObject traced_type = {LINK_TYPE, .tp_name = "links.Traced", .tp_flags = Py_TPFLAGS_HAVE_GC,
                                   .tp_traverse = (traverseproc)link_traverse, .tp_clear = (inquiry)link_clear};

static PyObject* lose_points(PyObject* module, PyObject* unused) {
  PyObject* points = PyList_New(100);
  for (int at = 0; at < 100; at++) PyList_SET_ITEM(points, at, PyFloat_FromDouble(at));
  Py_RETURN_NONE;
}

// What is left of a writer that has failed.
const char* cursor;

static PyObject* lose_text(PyObject* module, PyObject* unused) {
  cursor = PyBytes_AS_STRING(PyBytes_FromStringAndSize(NULL, 100000)) + 500;
  Py_RETURN_NONE;
}

static PyObject* lose_set(PyObject* module, PyObject* unused) {
  PySet_New(NULL);
  Py_RETURN_NONE;
}

// As binding libraries learn of an object's death.
static PyObject* watch(PyObject* module, PyObject* const* arguments, Py_ssize_t count) {
  PyWeakref_NewRef(arguments[0], arguments[1]);
  Py_RETURN_NONE;
}

static PyMethodDef functions[] = {{"lose_points", lose_points, METH_NOARGS},
                                  {"lose_text", lose_text, METH_NOARGS},
                                  {"lose_set", lose_set, METH_NOARGS},
                                  {"watch", (PyCFunction)watch, METH_FASTCALL},
                                  {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "links", NULL, -1, functions};

PyMODINIT_FUNC PyInit_links(void) {
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddType(module, &hidden_type);
  PyModule_AddType(module, &traced_type);
  return module;
}

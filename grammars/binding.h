// A Python module whose `language()` hands one grammar to py-tree-sitter. Its includer sets GRAMMAR.
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#define PASTE(left, right) left##right
#define JOIN(left, right) PASTE(left, right)
#define QUOTE(name) #name
#define NAME_OF(name) QUOTE(name)

const void *JOIN(tree_sitter_, GRAMMAR)(void);

static PyObject *language(PyObject *self, PyObject *arguments) {
    return PyCapsule_New((void *)JOIN(tree_sitter_, GRAMMAR)(), "tree_sitter.Language", NULL);
}

static PyMethodDef methods[] = {{"language", language, METH_NOARGS, NULL}, {NULL, NULL, 0, NULL}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, NAME_OF(GRAMMAR), NULL, 0, methods};

PyMODINIT_FUNC JOIN(PyInit_, GRAMMAR)(void) { return PyModuleDef_Init(&module); }

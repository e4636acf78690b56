// `_core.learn`: the learners' settings, and the forest and ferns on tables.
#include <pybind11/native_enum.h>

#include "convert_tables.hpp"
#include "fernery/learn/table_models.hpp"

namespace fernery::bindings {
namespace {

void bind_settings(py::module_& module) {
  py::native_enum<Criterion>(module, "Criterion", "enum.Enum")
      .value("gini", Criterion::gini)
      .value("entropy", Criterion::entropy)
      .finalize();
  py::native_enum<Thresholds>(module, "Thresholds", "enum.Enum")
      .value("best", Thresholds::best)
      .value("normal", Thresholds::normal)
      .value("between", Thresholds::between)
      .value("uniform", Thresholds::uniform)
      .value("zero", Thresholds::zero)
      .finalize();
  py::native_enum<Fill>(module, "Fill", "enum.Enum")
      .value("sample", Fill::sample)
      .value("all", Fill::all)
      .value("rest", Fill::rest)
      .finalize();
  module.attr("MAX_TREES") = kMaxTrees;
  module.attr("MAX_FERNS") = kMaxFerns;
  module.attr("MAX_FERN_BITS") = kMaxFernBits;
  py::class_<TableTests>(module, "TableTests")
      .def(py::init<>())
      .def_readwrite("nonzeros", &TableTests::nonzeros)
      .def_readwrite("groups", &TableTests::groups);
  py::class_<TreeSettings>(module, "TreeSettings")
      .def(py::init<>())
      .def_readwrite("max_depth", &TreeSettings::max_depth)
      .def_readwrite("min_split", &TreeSettings::min_split)
      .def_readwrite("min_leaf", &TreeSettings::min_leaf)
      .def_readwrite("min_leaf_share", &TreeSettings::min_leaf_share)
      .def_readwrite("min_gain", &TreeSettings::min_gain)
      .def_readwrite("candidates", &TreeSettings::candidates)
      .def_readwrite("candidates_per_depth", &TreeSettings::candidates_per_depth)
      .def_readwrite("criterion", &TreeSettings::criterion)
      .def_readwrite("thresholds", &TreeSettings::thresholds)
      .def_readwrite("split_sample", &TreeSettings::split_sample);
  py::class_<ForestSettings>(module, "ForestSettings")
      .def(py::init<>())
      .def_readwrite("trees", &ForestSettings::trees)
      .def_readwrite("tree", &ForestSettings::tree)
      .def_readwrite("bootstrap", &ForestSettings::bootstrap)
      .def_readwrite("sample_share", &ForestSettings::sample_share)
      .def_readwrite("balance_samples", &ForestSettings::balance_samples)
      .def_readwrite("fill", &ForestSettings::fill)
      .def_readwrite("seed", &ForestSettings::seed);
  py::class_<FernSettings>(module, "FernSettings")
      .def(py::init<>())
      .def_readwrite("ferns", &FernSettings::ferns)
      .def_readwrite("bits", &FernSettings::bits)
      .def_readwrite("candidates", &FernSettings::candidates)
      .def_readwrite("conditional", &FernSettings::conditional)
      .def_readwrite("criterion", &FernSettings::criterion)
      .def_readwrite("thresholds", &FernSettings::thresholds)
      .def_readwrite("sample_share", &FernSettings::sample_share)
      .def_readwrite("seed", &FernSettings::seed);
  py::class_<FernRule>(module, "FernRule")
      .def(py::init<>())
      .def_readwrite("bayes", &FernRule::bayes)
      .def_readwrite("prior", &FernRule::prior)
      .def_readwrite("balanced", &FernRule::balanced);
}

// What the forest and the ferns have in common.
template <class Model, class Settings>
py::class_<Model> bind_model(py::module_& module, const char* name) {
  return py::class_<Model>(module, name)
      .def(py::init<const Archive&>(), ReleaseGil())
      .def("archive", &Model::archive, ReleaseGil())
      .def_property_readonly("columns", &Model::columns)
      .def_property_readonly("classes", &Model::classes)
      .def_static(
          "fit",
          [](const TableView& table, const Array<int32_t>& classes, int class_count, const Weights& weights,
             const TableTests& tests, const Settings& settings, const Execution& execution,
             const Groups& groups) {
            const Labels labels = labels_of(classes, class_count, weights, groups);
            return without_gil([&] { return Model::fit(table, labels, tests, settings, execution); });
          },
          "table"_a, "labels"_a, "class_count"_a, "weights"_a, "tests"_a, "settings"_a, "execution"_a,
          "groups"_a = py::none())
      .def("predict", [](const Model& self, const TableView& table, const Execution& execution) {
        return to_rows(table.rows, self.classes(), [&] { return self.predict(table, execution); });
      });
}

void bind_models(py::module_& module) {
  bind_model<TableForest, ForestSettings>(module, "TableForest")
      .def(
          "out_of_bag",
          [](const TableForest& self, const TableView& table, const Array<int32_t>& classes,
             const Weights& weights, const ForestSettings& settings, const Execution& execution,
             const Groups& groups) {
            const Labels labels = labels_of(classes, self.classes(), weights, groups);
            return to_rows(table.rows, self.classes(),
                           [&] { return self.out_of_bag(table, labels, settings, execution); });
          },
          "table"_a, "labels"_a, "weights"_a, "settings"_a, "execution"_a, "groups"_a = py::none());
  bind_model<TableFerns, FernSettings>(module, "TableFerns");
}

}  // namespace
}  // namespace fernery::bindings

FERNERY_BIND(learn) {
  fernery::bindings::bind_settings(module);
  fernery::bindings::bind_models(module);
}

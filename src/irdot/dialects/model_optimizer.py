"""networkx graphs in Model Optimizer's convention, with the attributes of OpenVINO IR."""

from irdot.dialects import generic
from irdot.dialects.spec import parse_name_set

# Attributes that passes update constantly, and that do not affect the model's semantics.
INTERNAL_ATTRS = parse_name_set(
    "rt_info id pb pb_init IE dim_attrs shape_attrs permute_attrs in_ports_count out_ports_count "
    "_in_ports _out_ports in_attrs out_attrs data_attrs fw_tensor_debug_info executable is_undead "
    "is_output_reachable is_const_producer is_partial_inferred need_shape_inference reinferred "
    "stop_value_propagation can_be_fused can_be_bias can_be_scaleshift fuse_up_to_quantize_ports "
    "stride_prop has_stride override_output_shape correct_data_type force_shape force_type "
    "force_precision_in_ports"
)

DIALECT = generic.DIALECT._replace(attributes=generic.DIALECT.attributes._replace(is_literal=False))

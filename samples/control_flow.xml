<?xml version="1.0"?>
<net name="control_flow" version="11">
	<layers>
		<layer id="0" name="steps" type="Parameter" version="opset1">
			<data shape="8,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="steps">
					<dim>8</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="1" name="start" type="Parameter" version="opset1">
			<data shape="1,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="start">
					<dim>1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="2" name="as_probabilities" type="Parameter" version="opset1">
			<data shape="" element_type="boolean" />
			<output>
				<port id="0" precision="BOOL" names="as_probabilities" />
			</output>
		</layer>
		<layer id="3" name="Constant_725" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="4" name="Constant_727" type="Const" version="opset1">
			<data element_type="boolean" shape="1" offset="8" size="1" />
			<output>
				<port id="0" precision="BOOL">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="5" name="recurrence" type="Loop" version="opset5">
			<port_map>
				<input axis="0" external_port_id="2" internal_layer_id="0" start="0" end="-1" stride="1" part_size="1" />
				<input external_port_id="3" internal_layer_id="1" />
				<output external_port_id="4" internal_layer_id="7" />
				<output external_port_id="-1" internal_layer_id="8" purpose="execution_condition" />
			</port_map>
			<back_edges>
				<edge from-layer="7" to-layer="1" />
			</back_edges>
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="BOOL">
					<dim>1</dim>
				</port>
				<port id="2" precision="FP32">
					<dim>8</dim>
					<dim>4</dim>
				</port>
				<port id="3" precision="FP32">
					<dim>1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="4" precision="FP32">
					<dim>1</dim>
					<dim>4</dim>
				</port>
			</output>
			<body>
				<layers>
					<layer id="0" name="step" type="Parameter" version="opset1">
						<data shape="1,4" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="step">
								<dim>1</dim>
								<dim>4</dim>
							</port>
						</output>
					</layer>
					<layer id="1" name="state" type="Parameter" version="opset1">
						<data shape="1,4" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="state">
								<dim>1</dim>
								<dim>4</dim>
							</port>
						</output>
					</layer>
					<layer id="2" name="go_on" type="Const" version="opset1">
						<data element_type="boolean" shape="1" offset="8" size="1" />
						<output>
							<port id="0" precision="BOOL" names="again">
								<dim>1</dim>
							</port>
						</output>
					</layer>
					<layer id="3" name="cell.weight" type="Const" version="opset1">
						<data element_type="f32" shape="4, 4" offset="12" size="64" />
						<output>
							<port id="0" precision="FP32">
								<dim>4</dim>
								<dim>4</dim>
							</port>
						</output>
					</layer>
					<layer id="4" name="cell.mix" type="MatMul" version="opset1">
						<data transpose_a="false" transpose_b="false" />
						<input>
							<port id="0" precision="FP32">
								<dim>1</dim>
								<dim>4</dim>
							</port>
							<port id="1" precision="FP32">
								<dim>4</dim>
								<dim>4</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="FP32">
								<dim>1</dim>
								<dim>4</dim>
							</port>
						</output>
					</layer>
					<layer id="5" name="cell.add" type="Add" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="FP32">
								<dim>1</dim>
								<dim>4</dim>
							</port>
							<port id="1" precision="FP32">
								<dim>1</dim>
								<dim>4</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="FP32">
								<dim>1</dim>
								<dim>4</dim>
							</port>
						</output>
					</layer>
					<layer id="6" name="cell.tanh" type="Tanh" version="opset1">
						<input>
							<port id="0" precision="FP32">
								<dim>1</dim>
								<dim>4</dim>
							</port>
						</input>
						<output>
							<port id="1" precision="FP32" names="next_state">
								<dim>1</dim>
								<dim>4</dim>
							</port>
						</output>
					</layer>
					<layer id="7" name="next_state/sink" type="Result" version="opset1" output_names="next_state">
						<input>
							<port id="0" precision="FP32">
								<dim>1</dim>
								<dim>4</dim>
							</port>
						</input>
					</layer>
					<layer id="8" name="again/sink" type="Result" version="opset1" output_names="again">
						<input>
							<port id="0" precision="BOOL">
								<dim>1</dim>
							</port>
						</input>
					</layer>
				</layers>
				<edges>
					<edge from-layer="0" from-port="0" to-layer="5" to-port="1" />
					<edge from-layer="1" from-port="0" to-layer="4" to-port="0" />
					<edge from-layer="2" from-port="0" to-layer="8" to-port="0" />
					<edge from-layer="3" from-port="0" to-layer="4" to-port="1" />
					<edge from-layer="4" from-port="2" to-layer="5" to-port="0" />
					<edge from-layer="5" from-port="2" to-layer="6" to-port="0" />
					<edge from-layer="6" from-port="1" to-layer="7" to-port="0" />
				</edges>
				<rt_info />
			</body>
		</layer>
		<layer id="6" name="choice" type="If" version="opset8">
			<else_port_map>
				<input external_port_id="1" internal_layer_id="0" />
				<output external_port_id="2" internal_layer_id="2" />
			</else_port_map>
			<then_port_map>
				<input external_port_id="1" internal_layer_id="0" />
				<output external_port_id="2" internal_layer_id="2" />
			</then_port_map>
			<input>
				<port id="0" precision="BOOL" />
				<port id="1" precision="FP32">
					<dim>1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="answer">
					<dim>1</dim>
					<dim>4</dim>
				</port>
			</output>
			<then_body>
				<layers>
					<layer id="0" name="raw" type="Parameter" version="opset1">
						<data shape="1,4" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="raw">
								<dim>1</dim>
								<dim>4</dim>
							</port>
						</output>
					</layer>
					<layer id="1" name="softmax" type="SoftMax" version="opset8">
						<data axis="1" />
						<input>
							<port id="0" precision="FP32">
								<dim>1</dim>
								<dim>4</dim>
							</port>
						</input>
						<output>
							<port id="1" precision="FP32" names="probabilities">
								<dim>1</dim>
								<dim>4</dim>
							</port>
						</output>
					</layer>
					<layer id="2" name="probabilities/sink" type="Result" version="opset1" output_names="probabilities">
						<input>
							<port id="0" precision="FP32">
								<dim>1</dim>
								<dim>4</dim>
							</port>
						</input>
					</layer>
				</layers>
				<edges>
					<edge from-layer="0" from-port="0" to-layer="1" to-port="0" />
					<edge from-layer="1" from-port="1" to-layer="2" to-port="0" />
				</edges>
				<rt_info />
			</then_body>
			<else_body>
				<layers>
					<layer id="0" name="unclipped" type="Parameter" version="opset1">
						<data shape="1,4" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="unclipped">
								<dim>1</dim>
								<dim>4</dim>
							</port>
						</output>
					</layer>
					<layer id="1" name="clamp" type="Clamp" version="opset1">
						<data min="0" max="1" />
						<input>
							<port id="0" precision="FP32">
								<dim>1</dim>
								<dim>4</dim>
							</port>
						</input>
						<output>
							<port id="1" precision="FP32" names="clipped">
								<dim>1</dim>
								<dim>4</dim>
							</port>
						</output>
					</layer>
					<layer id="2" name="clipped/sink" type="Result" version="opset1" output_names="clipped">
						<input>
							<port id="0" precision="FP32">
								<dim>1</dim>
								<dim>4</dim>
							</port>
						</input>
					</layer>
				</layers>
				<edges>
					<edge from-layer="0" from-port="0" to-layer="1" to-port="0" />
					<edge from-layer="1" from-port="1" to-layer="2" to-port="0" />
				</edges>
				<rt_info />
			</else_body>
		</layer>
		<layer id="7" name="answer/sink" type="Result" version="opset1" output_names="answer">
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>4</dim>
				</port>
			</input>
		</layer>
	</layers>
	<edges>
		<edge from-layer="0" from-port="0" to-layer="5" to-port="2" />
		<edge from-layer="1" from-port="0" to-layer="5" to-port="3" />
		<edge from-layer="2" from-port="0" to-layer="6" to-port="0" />
		<edge from-layer="3" from-port="0" to-layer="5" to-port="0" />
		<edge from-layer="4" from-port="0" to-layer="5" to-port="1" />
		<edge from-layer="5" from-port="4" to-layer="6" to-port="1" />
		<edge from-layer="6" from-port="2" to-layer="7" to-port="0" />
	</edges>
	<rt_info>
		<info name="OpenVINO Runtime" value="2026.5.1-23908-ab249a03430-releases/2026/5.1" />
	</rt_info>
</net>

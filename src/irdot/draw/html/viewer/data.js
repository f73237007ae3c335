/** The data that html_writer.py embeds, and its decoder. data_schema.py mirrors these types. */

/**
 * The complete data of a page.
 *
 * @typedef {object} ViewerData
 * @property {ModelData[]} models one model, or one for each pass of a trace that has events
 * @property {Entry[]} summary the lines of the text report
 * @property {string} targetNoun the plural noun for the navigation targets, such as `changes`
 * @property {NodeHistory[]} [histories] only in a trace
 * @property {string | null} [plot] in a verification, an SVG element whose links are node ids
 * @property {string | null} [initialNode] the id of the node to select on load
 *
 * @typedef {object} Entry
 * @property {{text: string, style: string}[]} spans `style` is a list of CSS classes, such as `bold red`
 * @property {boolean} indented
 * @property {number | null} model the index in `models` that the entry navigates to
 * @property {string[]} navigationTargets one node id for each site that the entry reports
 * @property {string[]} relatedNodes the ids of other nodes that the entry refers to
 * @property {string} color the color of its node boxes; may be empty
 */

/**
 * One graph: a model, a diff, a verification, or one pass of a trace.
 *
 * @typedef {object} ModelData
 * @property {ViewData[]} views the first is the initial view; empty if a pass produced no graph
 * @property {GraphNode[]} nodes all nodes, drawn or not, including those of subgraphs
 * @property {Record<string, Annotation>} annotations by node id
 * @property {Record<string, string[]>} bodies the names of a node's subgraphs, by node id
 * @property {PortMapping[]} portMappings
 * @property {Step} [step] only in a trace
 * @property {Record<string, number>} [histories] an index in `ViewerData.histories`, by node id
 * @property {Changes} [changes] only in a diff or a pass
 * @property {Weight[]} [weights] only with `--weights`
 *
 * @typedef {object} Step
 * @property {string} number the pass number, as in the report
 * @property {string} title the pass number and short name
 * @property {string} name the full pass name
 * @property {Entry[]} flags the errors and warnings after the pass
 */

/**
 * @typedef {object} GraphNode
 * @property {string} id the SVG element id: `n7`, or `n3_1_7` for key 7 in body 1 of node 3
 * @property {string} name
 * @property {string} op
 * @property {string | null} origin the node's id in the model file
 * @property {string | null} madeAt the source file and line that created the node
 * @property {string | null} version the opset or domain
 * @property {boolean} isConstant whether the node is independent of the graph inputs
 * @property {Pair[]} attrs nodes with equal attributes share one list
 * @property {Pair[]} metadata rt_info, and the `value` or the size of the weights; shared like `attrs`
 * @property {Input[]} inputs by port
 * @property {Output[]} outputs by port
 * @property {Input[]} uses the consumer inputs that are connected to this node
 *
 * @typedef {object} Input
 * @property {GraphNode | null} source null if the input is unconnected, or if a trace pruned the producer
 * @property {number} port the output index of `source`; negative if a trace pruned the producer
 * @property {GraphNode} target the consumer
 *
 * @typedef {object} Output
 * @property {string} type such as `f32[1,?]`; empty if unknown
 * @property {string[]} names the tensor names
 *
 * @typedef {object} Pair
 * @property {string} name
 * @property {string} value formatted as text
 *
 * @typedef {object} PortMapping one entry of a body's port map, or a back edge
 * @property {"input" | "output" | "back"} kind
 * @property {string} parentId the id of the node that contains the body
 * @property {string} body the name of the body
 * @property {string | null} node the id of the node in the body; null if it is missing
 * @property {number | null} [port] the port of the parent node; null for a counter or a condition
 * @property {string} [attrs] such as `axis=0, start=0, end=-1, stride=1`
 * @property {string} [next] the id of the target node of a back edge
 */

/**
 * One rendering that the viewport can show.
 *
 * @typedef {object} ViewData
 * @property {string} key identifies the view in the URL fragment
 * @property {string} title the title of the view or body; empty if there is only one view
 * @property {number} width
 * @property {number} height
 * @property {Item[]} items in painting order
 * @property {string[]} remarks notes on what the view includes and omits
 * @property {{text: string, color: string}[]} legend
 * @property {string[] | null} includedNodes the ids of the nodes in the view; null for all nodes
 * @property {"open" | "closed"} [bodies] whether bodies are expanded, if the graph has any
 * @property {string} [parentId] in the view of a body, the id of its parent node
 * @property {number} [body] in the view of a body, its index in the parent node
 * @property {boolean} [isOverview] whether the boxes are modules
 * @property {string} [parent] in the view of a module, the key of the overview that contains its box
 * @property {Substitution} [substitution] present if the view reuses the rendering of another module
 *
 * @typedef {object} Substitution
 * @property {string[]} drawnIds the node ids in the reused rendering
 * @property {string[]} ids the corresponding node ids of this module
 * @property {(string | null)[]} names the short name of each op in `ids`
 *
 * @typedef {object} Item
 * @property {"frame" | "link" | "card"} kind
 * @property {number} x the left edge of the bounding box
 * @property {number} y the top edge of the bounding box
 * @property {number} width
 * @property {number} height
 * @property {string} markup the SVG source of the element
 * @property {string | null} node the id of a box's node, an edge's source, a body's parent node, or a block's first node
 * @property {string | null} target the id of an edge's target node, if the edge ends at a node box
 * @property {string} color the color of a node box's title bar; otherwise empty
 * @property {Cluster | null} cluster the contents of a cluster
 * @property {Endpoints | null} endpoints set for an edge that has a connector in a repeated block, or that crosses a block's border
 * @property {"start" | "end" | null} connector the end of an edge that has a connector
 * @property {string | null} hiddenNode the id of an edge's endpoint that is not drawn
 * @property {string[] | null} moduleViews for a box of an overview, the key of its view in each repeat
 *
 * @typedef {object} Endpoints the actual endpoints of an edge in each instance of a block
 * @property {number | null} block the `number` of the target's innermost block; if null, each list has one entry
 * @property {(string | null)[]} sources node ids; in a later repeat, often a node of the previous repeat
 * @property {string[]} targets node ids
 * @property {string[] | null} labels the connector labels, if they name a node
 * @property {[number, number]} [entry] the start point, if it is on the border of a cluster
 *
 * @typedef {object} Cluster
 * @property {number} [body] the index of a body in its parent node
 * @property {boolean} [closed] whether a body is drawn without its nodes
 * @property {string} [title] the title of a repeated block, such as `x80  layers.{0..79}`
 * @property {number[][]} [instances] a block's node keys in each repeat; equal positions correspond
 * @property {string[][]} [names] the short name for each key in `instances`
 * @property {number} [number] the index of a block among the blocks of its view
 * @property {number | null} [parent] the `number` of the enclosing block in the same graph
 * @property {number} [repeats] the instance count per parent instance: instance `i` is in parent instance `Math.floor(i / repeats)`
 * @property {string[]} [titles] the block's title in each instance of its parent
 * @property {string[][]} [bodyNodes] the ids of the nodes in each instance's bodies; equal positions correspond
 * @property {string[][]} [bodyNodeNames] the short name for each id in `bodyNodes`
 */

/**
 * @typedef {object} Annotation
 * @property {"error" | "highlight" | "added" | "removed" | "changed"} kind
 * @property {string[]} notes error messages or change descriptions
 *
 * @typedef {object} Changes
 * @property {Record<string, ChangedValue[]>} values by node id
 * @property {{source: string, sourcePort: number, target: string, targetPort: number}[]} oldEdges
 * @property {{old: string[], new: string[]}[]} replacements a node can be on both sides
 *
 * @typedef {object} ChangedValue
 * @property {string} name the name of the attribute or field
 * @property {string} before empty if the field was added
 * @property {string} after empty if the field was removed
 * @property {string} note replaces `before` and `after` if there are too many values to show
 *
 * @typedef {object} NodeHistory the history of one node across all passes
 * @property {string} op the initial op
 * @property {string[]} names all names that the node has had
 * @property {HistoryEvent[]} events the node's events, followed by those of its successor
 *
 * @typedef {object} HistoryEvent
 * @property {string} pass the title of the pass
 * @property {number | null} model the index of the pass in `models`, if the page includes it
 * @property {string} text
 * @property {number} historyIndex the index in `histories` of the affected node
 *
 * @typedef {object} Weight a large constant operand of one op
 * @property {string} title the name of the operand
 * @property {string} consumer the id of the consuming op
 * @property {string[]} chain the node ids of the operand's constant subgraph
 * @property {string} errorText the read error, or the counts of non-finite values; may be empty
 * @property {Pair[]} statistics
 * @property {number[]} counts the histogram of the finite values, in bins of equal width
 * @property {number} [min]
 * @property {number} [max]
 */

/**
 * The embedded form of `ViewerData`. Long lists are stored as columns: one array per field.
 *
 * @typedef {Omit<ViewerData, "models"> & PackedTables} PackedViewerData
 *
 * @typedef {object} PackedTables
 * @property {Pair[][]} pairs each distinct list of attributes or metadata
 * @property {string[]} types each distinct tensor type
 * @property {(Omit<ModelData, "views" | "nodes"> & PackedGraph)[]} models
 *
 * @typedef {object} PackedGraph
 * @property {(Omit<ViewData, "items"> & {items: Columns<Item>, sameAs?: string})[]} views a view with `sameAs` reuses the rendering of the view with that key
 * @property {Columns<PackedNode>} nodes
 * @property {Columns<{source: number | null, port: number}>} inputs in node order; `source` is an index in `nodes`
 * @property {Columns<{type: number, names: string[]}>} outputs in node order; `type` is an index in `types`
 *
 * @typedef {Omit<GraphNode, "attrs" | "metadata" | "inputs" | "outputs" | "uses"> & NodeIndexes} PackedNode
 *
 * @typedef {object} NodeIndexes
 * @property {number} attrs an index in `pairs`
 * @property {number} metadata an index in `pairs`
 * @property {number} inputCount the number of rows of `inputs` that belong to the node
 * @property {number} outputCount the number of rows of `outputs` that belong to the node
 */

/**
 * @template T
 * @typedef {{[Field in keyof T]: T[Field][]}} Columns
 */

/** @returns {Promise<ViewerData>} */
export async function unpackViewerData(/** @type {string} */ base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  /** @type {PackedViewerData} */
  const packed = await new Response(stream).json();
  const models = packed.models.map((model) => ({
    ...model,
    views: unpackViews(model.views),
    nodes: unpackNodes(model, packed),
  }));
  return { ...packed, models };
}

/** @returns {ViewData[]} */
function unpackViews(/** @type {PackedGraph["views"]} */ packed) {
  /** @type {Map<string, ViewData>} */
  const views = new Map();
  for (const { sameAs, items, ...fields } of packed) {
    const original = sameAs === undefined ? undefined : views.get(sameAs);
    views.set(
      fields.key,
      original ? { ...original, ...fields } : { ...fields, items: unpackItems(items) },
    );
  }
  return [...views.values()];
}

/** @returns {Item[]} */
function unpackItems(/** @type {Columns<Item>} */ columns) {
  return columns.kind.map((kind, i) => ({
    kind,
    x: columns.x[i],
    y: columns.y[i],
    width: columns.width[i],
    height: columns.height[i],
    markup: columns.markup[i],
    node: columns.node[i],
    target: columns.target[i],
    color: columns.color[i],
    cluster: columns.cluster[i],
    endpoints: columns.endpoints[i],
    connector: columns.connector[i],
    hiddenNode: columns.hiddenNode[i],
    moduleViews: columns.moduleViews[i],
  }));
}

function unpackNodes(
  /** @type {PackedGraph} */ { nodes: columns, inputs, outputs },
  /** @type {PackedViewerData} */ { pairs, types },
) {
  const tensors = outputs.type.map((type, i) => ({ type: types[type], names: outputs.names[i] }));
  let nextOutput = 0;
  /** @type {GraphNode[]} */
  const nodes = columns.id.map((id, i) => {
    const firstOutput = nextOutput;
    nextOutput += columns.outputCount[i];
    return {
      id,
      name: columns.name[i],
      op: columns.op[i],
      isConstant: columns.isConstant[i],
      origin: columns.origin[i],
      madeAt: columns.madeAt[i],
      version: columns.version[i],
      attrs: pairs[columns.attrs[i]],
      metadata: pairs[columns.metadata[i]],
      inputs: [],
      outputs: tensors.slice(firstOutput, nextOutput),
      uses: [],
    };
  });
  let nextInput = 0;
  nodes.forEach((target, i) => {
    while (target.inputs.length < columns.inputCount[i]) {
      const index = inputs.source[nextInput];
      const source = index === null ? null : nodes[index];
      const input = { source, port: inputs.port[nextInput], target };
      target.inputs.push(input);
      source?.uses.push(input);
      nextInput += 1;
    }
  });
  return nodes;
}

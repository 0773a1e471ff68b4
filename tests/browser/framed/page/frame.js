// The outputs' frame. It runs a widget's own module and style sheet, with the model that anywidget documents.

const WIDGET = "application/vnd.jupyter.widget-view+json";
const options = Object.fromEntries(new URLSearchParams(location.search));
const isVsCode = options.host === "vscode";
const [root, container, host] = [document.documentElement, document.getElementById("container"), parent];
const [cells, widgets, displays] = [new Map(), new Map(), new Map()];

const add = (to, className) => to.appendChild(Object.assign(document.createElement("div"), { className }));

function setTheme(name) {
  root.dataset.theme = name;
  if (!isVsCode) return root.setAttribute("theme", name);
  const kind = `vscode-${name.replace("solarized-", "")}`;
  document.body.dataset.vscodeThemeKind = kind;
  document.body.className = name === "high-contrast-light" ? `${kind} vscode-high-contrast` : kind;
}

async function open({ comm_id, data: { state } }) {
  const widget = { state, listeners: [] };
  widgets.set(comm_id, widget);
  root.classList.add("has-widgets");
  if (!state._esm || options.script === "missing") return;
  document.head.appendChild(document.createElement("style")).textContent = state._css ?? "";
  const { default: made } = await import(URL.createObjectURL(new Blob([state._esm], { type: "text/javascript" })));
  widget.module = typeof made === "function" ? await made() : made;
  widget.model = {
    get: (name) => state[name],
    on: (event, listener) => event === "msg:custom" && widget.listeners.push(listener),
    send: (content) => host.postMessage({ comm: { comm_id, data: { method: "custom", content } } }, "*"),
  };
  widget.close = await widget.module.initialize({ model: widget.model });
}

function show(output, data) {
  output.removeView?.();
  output.replaceChildren();
  const widget = widgets.get(data[WIDGET]?.model_id);
  const wrapper = isVsCode && widget ? "cell-output-ipywidget-background" : "";
  output.className = `output ${wrapper}`;
  if (!widget) return void (output.innerHTML = data["text/html"] ?? "");
  const el = add(add(output, wrapper), "lm-Widget");
  widget.el = el;
  if (widget.module) output.removeView = widget.module.render({ model: widget.model, el });
  else el.textContent = widget.state.value ?? "";
}

const HANDLERS = {
  comm_open: open,
  comm_msg: ({ comm_id, data }) => data.method === "custom" && widgets.get(comm_id).listeners.forEach((listener) => listener(data.content)),
  comm_close({ comm_id }) {
    widgets.get(comm_id).close?.();
    widgets.get(comm_id).el?.remove();
  },
  stream: ({ text }, cell) => (add(cell, "output stream").textContent = text),
  display_data({ data, transient }, cell) {
    displays.set(transient?.display_id, add(cell, "output"));
    show(displays.get(transient?.display_id), data);
  },
  update_display_data: ({ data, transient }) => options.updates !== "dropped" && show(displays.get(transient.display_id), data),
};

let done = Promise.resolve();
addEventListener("message", ({ data: { theme, cell, type, content } }) => {
  if (theme) return setTheme(theme);
  if (!cells.has(cell)) cells.set(cell, add(container, "cell"));
  done = done.then(() => HANDLERS[type]?.(content, cells.get(cell))).catch(reportError);
});

new ResizeObserver(() => {
  host.postMessage(isVsCode ? { tops: [...cells.values()].map((cell) => cell.offsetTop) } : { height: container.offsetHeight }, "*");
}).observe(container);

root.classList.add(options.host);
if (isVsCode) window.parent = window; // So that an output cannot reach the host.

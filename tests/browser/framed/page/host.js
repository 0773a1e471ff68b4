// The notebook around the frames. It talks to a real kernel, and passes each message to its cell's frame.

const options = Object.fromEntries(new URLSearchParams(location.search));
const [main, box] = [document.querySelector("main"), document.getElementById("box")];
const socket = new WebSocket(options.kernel);
const cells = new Map(); // By the id of their request.
const comms = new Map(); // The cell that opened each.
const frames = [];
let theme = null;

function send(channel, type, content, parent = {}) {
  const header = { msg_id: crypto.randomUUID(), msg_type: type, session: "framed", username: "", version: "5.3", date: new Date().toISOString() };
  socket.send(JSON.stringify({ channel, header, content, parent_header: parent, metadata: {} }));
  return header.msg_id;
}

async function addFrame() {
  const frame = Object.assign(document.createElement("iframe"), { title: "Outputs", src: `${options.frames}/frame.html${location.search}` });
  frame.setAttribute("sandbox", "allow-scripts allow-same-origin");
  frame.allow = "autoplay";
  main.append(frame);
  await new Promise((resolve) => frame.addEventListener("load", resolve));
  frames.push(frame);
  if (theme) frame.contentWindow.postMessage({ theme }, "*");
  return frame;
}

function ask({ header, content }) {
  const [input, label] = box.children;
  [box.hidden, label.textContent, input.value] = [false, content.prompt, ""];
  input.onkeydown = ({ key }) => {
    if (key !== "Enter" && key !== "Escape") return;
    box.hidden = true;
    send("stdin", "input_reply", { value: key === "Enter" ? input.value : "" }, header);
  };
}

socket.onmessage = ({ data }) => {
  const message = JSON.parse(data);
  const { content, header: { msg_type: type } } = message;
  const cell = comms.get(content.comm_id) ?? cells.get(message.parent_header.msg_id);
  if (!cell) return;
  if (type === "input_request") ask(message);
  if (type === "comm_open") comms.set(content.comm_id, cell);
  if (type === "stream") cell.text += content.text;
  if (type === "error") cell.text += `${content.ename}: ${content.evalue}`;
  if (type === "status" && content.execution_state === "idle") cell.isDone = true;
  cell.frame.contentWindow.postMessage({ cell: cell.number, type, content }, "*");
};

addEventListener("message", ({ source, data: { comm, height, tops } }) => {
  if (comm) send("shell", "comm_msg", comm);
  if (height !== undefined) frames.find((frame) => frame.contentWindow === source)?.style.setProperty("height", `${height}px`);
  tops?.forEach((top, number) => (main.querySelectorAll(".editor")[number].style.top = `${top}px`));
});

main.className = options.host;
const [shared] = await Promise.all([options.host === "vscode" && addFrame(), new Promise((resolve) => (socket.onopen = resolve))]);

window.host = {
  cell: (number) => [...cells.values()][number],

  async start(code) {
    main.append(Object.assign(document.createElement("div"), { className: "editor", textContent: code }));
    const cell = { number: cells.size, frame: shared || (await addFrame()), text: "" };
    cells.set(send("shell", "execute_request", { code, silent: false, allow_stdin: true, stop_on_error: false }), cell);
    return cell.number;
  },

  scrollBy(pixels) {
    if (shared) main.style.setProperty("--scrolled", Number(main.style.getPropertyValue("--scrolled")) + pixels);
    else main.scrollBy(0, pixels);
  },

  setTheme(name, ground) {
    [theme, document.body.style.background] = [name, ground];
    for (const frame of frames) frame.contentWindow.postMessage({ theme }, "*");
  },
};

// The picture: moving and zooming it, and lighting a row's walk. A model may have none.
const picture = (() => {
  const frame = document.getElementById("graph");
  if (!frame) return { light() {} };
  const svg = frame.querySelector("svg");
  const fade = document.getElementById("fade");
  const { width, height } = svg.viewBox.baseVal;
  const [LEGIBLE, NATURAL, LARGEST, STEP] = [1.1, 4 / 3, 5, 1.4]; // pixels for each point; cards have 12-point text
  let scale = 1;

  const fitting = () => Math.min(frame.clientWidth / width, (0.8 * innerHeight - 4) / height, NATURAL);

  // What is under (x, y) of the frame stays there.
  function zoom(wanted, x = frame.clientWidth / 2, y = frame.clientHeight / 2) {
    const [left, top] = [(frame.scrollLeft + x) / scale, (frame.scrollTop + y) / scale];
    scale = Math.min(Math.max(wanted, fitting()), LARGEST);
    frame.style.setProperty("--width", `${width * scale}px`);
    frame.scrollTo(left * scale - x, top * scale - y);
  }

  function zoomAt(event, factor) {
    const box = frame.getBoundingClientRect();
    event.preventDefault();
    zoom(scale * factor, event.clientX - box.left, event.clientY - box.top);
  }

  const actions = { "+": () => zoom(scale * STEP), "-": () => zoom(scale / STEP), 0: () => zoom(0) };
  document.getElementById("zoom-in").onclick = actions["="] = actions["+"];
  document.getElementById("zoom-out").onclick = actions["-"];
  document.getElementById("zoom-fit").onclick = actions[0];
  frame.addEventListener("keydown", (event) => event.ctrlKey || event.metaKey || actions[event.key]?.());
  frame.addEventListener("dblclick", (event) => zoomAt(event, event.shiftKey ? 1 / STEP : STEP));
  frame.addEventListener("wheel", (event) => {
    if (event.ctrlKey || event.metaKey) zoomAt(event, Math.exp(-event.deltaY / 300));
  }, { passive: false });

  // A finger scrolls the frame by itself.
  svg.addEventListener("pointerdown", (down) => {
    if (down.pointerType === "touch" || down.button) return;
    const [left, top] = [frame.scrollLeft + down.clientX, frame.scrollTop + down.clientY];
    svg.setPointerCapture(down.pointerId);
    svg.onpointermove = (move) => frame.scrollTo(left - move.clientX, top - move.clientY);
  });
  svg.addEventListener("lostpointercapture", () => (svg.onpointermove = null));

  const refade = () => frame.classList.toggle("faded", fade.checked && !!svg.querySelector(".lit"));
  fade.addEventListener("change", refade);

  function shape(parent, tag, attributes) {
    const element = parent.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    return element;
  }

  // `ids` are of the nodes and links passed, and `numbered` of the cells that get a step's number.
  function light(ids, numbered) {
    for (const part of svg.querySelectorAll("[id]")) {
      part.classList.toggle("lit", ids.has(part.id.replace(/^a_|~.*/g, ""))); // Graphviz puts "a_" before a cell's id
    }
    for (const badge of svg.querySelectorAll(".badge")) badge.remove();
    numbered.forEach((id, i) => {
      const box = svg.getElementById(`a_${id}`)?.getBBox();
      if (!box) return;
      const transform = `translate(${box.x} ${box.y + box.height})`;
      const badge = shape(svg.querySelector(".graph"), "g", { class: "badge", transform });
      shape(badge, "circle", { r: i < 99 ? 8 : 11 });
      shape(badge, "text", {}).textContent = i + 1;
    });
    refade();
  }

  zoom(Math.max(Math.min(frame.clientWidth / width, NATURAL), LEGIBLE), 0, 0);
  return { light };
})();

// The browser owns the handles while a hand is on them. It tells Python in numbered requests,
// and takes Python's table only once Python has answered the latest, so no key press is undone.

const KEY_PAUSE_MS = 300;
const KEPT_REQUESTS = 20;
// Risk rises to the right, so moving right means an earlier stop, with fewer students.
const KEY_STEPS = { ArrowLeft: 1, ArrowDown: 1, ArrowRight: -1, ArrowUp: -1, PageDown: 10, PageUp: -10, Home: 1e6, End: -1e6 };

class Explorer {
  requests = [];
  serial = 0;
  dragging = null;
  pause = null;

  constructor(root) {
    this.root = root;
    this.find = (selector) => root.querySelector(selector);
    this.listenToHandles();
    this.listenToControls();
  }

  receive(table) {
    this.waiting = table;
    this.serial = Math.max(this.serial, this.table ? 0 : table.acknowledged);
    if (this.dragging || this.pause || table.acknowledged < this.serial) return;
    this.table = table;
    this.position = { high: table.high, medium: table.medium, counts: table.flagged };
    this.updates = PARTS.map((part) => part(this.find, table));
    this.root.dataset.settled = "true";
    this.show();
  }

  show() {
    const position = { ...this.position, flagged: this.position[this.position.counts] };
    for (const update of this.updates) update(position);
  }

  ask(request) {
    if (this.pause) this.commit();
    this.root.dataset.settled = "false";
    this.requests = [...this.requests, { ...request, serial: ++this.serial }].slice(-KEPT_REQUESTS);
    this.send("requests", this.requests);
  }

  move(tier, stop) {
    const at = Math.max(0, Math.min(this.table.stops.x.length - 1, stop));
    if (at === this.position[tier]) return;
    this.position[tier] = at;
    // One handle pushes the other along.
    if (tier === "high") this.position.medium = Math.max(this.position.medium, at);
    else this.position.high = Math.min(this.position.high, at);
    this.moved = true;
    this.root.dataset.settled = "false";
    this.show();
  }

  commit() {
    clearTimeout(this.pause);
    this.pause = this.dragging = null;
    if (!this.moved) return this.receive(this.waiting);
    this.moved = false;
    const { unit, stops } = this.table;
    const [high, medium] = [stops.value[this.position.high], stops.value[this.position.medium]];
    this.ask({ action: "move", unit, high, medium });
  }

  listenToHandles() {
    const plot = this.find("#plot");
    const along = (event) => {
      const { left, width } = plot.getBoundingClientRect();
      return (event.clientX - left) / width;
    };
    const nearestStop = (x, present) => {
      const distances = this.table.stops.x.map((stop) => Math.abs(stop - x));
      const least = Math.min(...distances);
      if (x <= 0) return distances.length - 1;
      return distances[present] === least && x < 1 ? present : distances.indexOf(least);
    };
    plot.onpointerdown = (event) => {
      if (!this.table.units.length || event.button) return;
      const x = along(event);
      const [high, medium] = ["high", "medium"].map((tier) => this.table.stops.x[this.position[tier]]);
      this.dragging = x >= (high + medium) / 2 ? "high" : "medium";
      // Taking hold of a handle must not move it.
      const held = event.target.closest(".handle");
      this.grip = held ? x - (this.dragging === "high" ? high : medium) : 0;
      clearTimeout(this.pause);
      event.preventDefault();
      plot.setPointerCapture(event.pointerId);
      this.find(`#handle-${this.dragging}`).focus({ preventScroll: true, focusVisible: false });
      plot.onpointermove(event);
    };
    plot.onpointermove = (event) => {
      const tier = this.dragging;
      if (tier) this.move(tier, nearestStop(along(event) - this.grip, this.position[tier]));
    };
    plot.onlostpointercapture = () => this.commit();
    for (const tier of ["high", "medium"]) {
      this.find(`#handle-${tier}`).onkeydown = (event) => {
        if (!(event.key in KEY_STEPS)) return;
        event.preventDefault();
        this.move(tier, this.position[tier] + KEY_STEPS[event.key]);
        clearTimeout(this.pause);
        this.pause = setTimeout(() => this.commit(), KEY_PAUSE_MS);
      };
    }
  }

  listenToControls() {
    this.root.onclick = (event) => {
      const { unit, flagged, attribute } = event.target.closest("button")?.dataset ?? {};
      if (unit) this.ask({ action: "unit", unit });
      if (attribute) this.ask({ action: "focus", attribute });
      if (flagged) {
        this.position.counts = flagged;
        this.show();
        this.ask({ action: "flag", flagged });
      }
    };
    for (const tier of ["high", "medium"]) {
      const input = this.find(`#typed-${tier}`);
      const submit = () => {
        if (input.dataset.editing) this.ask({ action: "type", tier, text: input.value });
        delete input.dataset.editing;
      };
      input.onfocus = () => input.select();
      input.oninput = () => (input.dataset.editing = "true");
      input.onblur = submit;
      input.onkeydown = (event) => {
        // Streamlit has one-letter shortcuts, and cannot see that this is a text box.
        event.stopPropagation();
        if (event.key === "Enter") submit();
      };
    }
  }
}

export default function ({ parentElement, data, setStateValue }) {
  const root = parentElement.querySelector(".explorer");
  root.explorer ??= new Explorer(root);
  root.explorer.send = setStateValue;
  root.explorer.receive(data);
}

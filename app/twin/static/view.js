// The 3D view. The trucks in focus stay at the origin, and the road slides under them.
import * as THREE from "./three/three.min.js";
import { LANE_M, PERIOD_M, addLandscape } from "./landscape.js";
import { DRAG_COLOURS, LEAST_DRAG_RATIO, TRUCK_COLOURS, figure } from "./style.js";
import { car, discard, lorry } from "./vehicles.js";

const IN_SIGHT_M = 450;
// A truck further behind the first is left out of the framing.
const FRAMED_M = 170;
const RAMP = DRAG_COLOURS.map((each) => new THREE.Color(each));
const { clamp, damp } = THREE.MathUtils;

function dragColour(colour, ratio) {
  const along = clamp((ratio - LEAST_DRAG_RATIO) / (1 - LEAST_DRAG_RATIO), 0, 0.9999) * (RAMP.length - 1);
  colour.lerpColors(RAMP[Math.floor(along)], RAMP[Math.floor(along) + 1], along % 1);
}

// A frame's columns, as one object per vehicle.
const vehiclesOf = (columns) =>
  columns.vehicle.map((_, place) => Object.fromEntries(Object.entries(columns).map(([key, all]) => [key, all[place]])));

// The twin may come back with another scenario, whose trucks have the same numbers.
const modelKey = ({ vehicle, length_m }) => `${vehicle} ${length_m}`;

export class View {
  #scene = new THREE.Scene();
  #camera = new THREE.PerspectiveCamera(30, 1, 1, 3000);
  #models = new Map();
  #labels = new Map();
  #orbit = { around: 0.85, above: 0.17, zoom: 1 };
  #spanM = null;
  #roadM = 0;
  #drawn = "";
  #renderer;
  #sliding;
  #overlay;

  constructor(canvas, overlay) {
    this.#overlay = overlay;
    this.#renderer = new THREE.WebGLRenderer({ canvas, antialias: true });
    this.#renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    const sun = new THREE.DirectionalLight(0xfff2dc, 2.1);
    sun.position.set(30, 70, 55);
    this.#scene.add(sun, new THREE.HemisphereLight(0xdcecff, 0x7d8570, 1.5));
    this.#sliding = addLandscape(this.#scene);

    new ResizeObserver(() => {
      this.#renderer.setSize(canvas.clientWidth, canvas.clientHeight, false);
      this.#camera.aspect = canvas.clientWidth / canvas.clientHeight;
      this.#camera.updateProjectionMatrix();
      this.#drawn = "";
    }).observe(canvas);
    const orbit = this.#orbit;
    canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
    canvas.onpointermove = ({ buttons, movementX, movementY }) => {
      if (!buttons) return;
      orbit.around += movementX / 250;
      orbit.above = clamp(orbit.above + movementY / 400, 0.03, 1.4);
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      orbit.zoom = clamp(orbit.zoom * Math.exp(event.deltaY / 800), 0.3, 3);
    };
  }

  // `inFocus` holds the numbers of the trucks to frame and label.
  draw(frame, inFocus, elapsedS) {
    const trucks = vehiclesOf(frame.trucks).filter((truck) => truck.on_road);
    const focused = trucks.filter((truck) => inFocus.includes(truck.vehicle));
    const first = focused[0] ?? trucks[0];
    this.#aim();
    const [shown, labelled] = [new Set(), new Set()];
    if (first) {
      const behind = (vehicle) => first.position_m - vehicle.position_m;
      const framed = [first, ...focused].filter((truck) => behind(truck) >= 0 && behind(truck) < FRAMED_M);
      const spanM = Math.max(...framed.map((truck) => behind(truck) + truck.length_m));
      this.#spanM = damp(this.#spanM ?? spanM, spanM, 2, elapsedS);
      // Telemetry comes in steps, so between them the road keeps rolling and the gaps ease.
      this.#roadM = frame.following ? this.#roadM + first.speed_mps * elapsedS : first.position_m;
      this.#sliding.position.x = -((this.#roadM - this.#spanM / 2) % PERIOD_M);

      for (const vehicle of [...trucks, ...vehiclesOf(frame.traffic)]) {
        if (Math.abs(behind(vehicle)) > IN_SIGHT_M) continue;
        const [x, z] = [this.#spanM / 2 - behind(vehicle), -LANE_M * vehicle.lane];
        const model = this.#model(vehicle, x, z);
        model.position.x = frame.following ? damp(model.position.x, x, 6, elapsedS) : x;
        model.position.z = damp(model.position.z, z, 3, elapsedS);
        if ("drag_ratio" in vehicle) dragColour(model.userData.paint.color, vehicle.drag_ratio);
        if (focused.includes(vehicle)) this.#annotate(vehicle, model, inFocus.indexOf(vehicle.vehicle), labelled);
        shown.add(modelKey(vehicle));
      }
    }
    prune(this.#models, shown, discard);
    prune(this.#labels, labelled, (label) => label.remove());
    // A still scene is not drawn again.
    const places = [this.#camera, this.#sliding, ...this.#models.values()].map((each) => each.position.toArray());
    const scene = places.flat().map((each) => each.toFixed(2)).join();
    if (scene !== this.#drawn) this.#renderer.render(this.#scene, this.#camera);
    this.#drawn = scene;
  }

  #aim() {
    const { around, above, zoom } = this.#orbit;
    const spanM = this.#spanM ?? 50;
    const distance = (zoom * (17 + spanM * 0.56) * 2.8) / Math.min(this.#camera.aspect, 2.8);
    const target = new THREE.Vector3(spanM * 0.13 * Math.sin(around), 2.6, 0);
    this.#camera.position.setFromSphericalCoords(distance, Math.PI / 2 - above, around).add(target);
    this.#camera.lookAt(target);
    this.#camera.updateMatrixWorld();
  }

  #model({ vehicle, length_m, drag_ratio }, x, z) {
    const key = modelKey({ vehicle, length_m });
    if (!this.#models.has(key)) {
      const model = drag_ratio === undefined && length_m < 6 ? car(length_m, vehicle) : lorry(length_m);
      model.position.set(x, 0, z);
      this.#scene.add(model);
      this.#models.set(key, model);
    }
    return this.#models.get(key);
  }

  #annotate(truck, { position, userData }, place, labelled) {
    const label = (key, kind, text, point) => {
      const { x, y, z } = point.add(position).project(this.#camera);
      if (z > 1 || Math.abs(x) > 1) return;
      if (!this.#labels.has(key)) this.#labels.set(key, this.#overlay.appendChild(document.createElement("div")));
      const { clientWidth, clientHeight } = this.#renderer.domElement;
      const element = Object.assign(this.#labels.get(key), { className: `label ${kind}`, textContent: text });
      const [left, top] = [((x + 1) / 2) * clientWidth, ((1 - y) / 2) * clientHeight];
      element.style.transform = `translate(${left}px, ${top}px) translate(-50%, ${kind === "truck" ? -100 : 0}%)`;
      element.style.borderColor = TRUCK_COLOURS[place];
      labelled.add(key);
    };
    const remark = truck.in_valid_range ? "" : "\noutside the model's range";
    const text = `${figure(truck.drag_ratio * 100, 0, " % drag")}\nTruck ${truck.vehicle}${remark}`;
    label(`truck ${truck.vehicle}`, "truck", text, new THREE.Vector3(-truck.length_m / 2, userData.roof + 0.8, 0));
    if (truck.gap_m !== null && truck.gap_m < FRAMED_M) {
      const gap = figure(truck.gap_m, 1, " m") + (truck.filtered ? "\nheld by the safety filter" : "");
      label(`gap ${truck.vehicle}`, "gap", gap, new THREE.Vector3(truck.gap_m / 2, 0, 2.2));
    }
  }
}

function prune(map, kept, dispose) {
  for (const [key, value] of map) {
    if (kept.has(key)) continue;
    dispose(value);
    map.delete(key);
  }
}
